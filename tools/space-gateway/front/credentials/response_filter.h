// Keeps keys out of the responses of a host that may be given one.
#pragma once

#include <optional>

#include "front/credentials/redaction.h"
#include "http1/http_message.h"
#include "http1/inflater.h"
#include "http1/refusal.h"

namespace space::front {

// Has the request ask only for encodings through which the filter can see.
void ask_for_readable_response(Request& request);

// What becomes of a compressed body. A guest that asked for compression would decode it anyway. One that did
// not, such as pip fetching a .tar.gz, wants the very bytes.
enum class Compression { decode, keep };
Compression compression_for(const Request& readable);

class ResponseFilter {
 public:
  explicit ResponseFilter(std::shared_ptr<const KeyPatterns> patterns,
                          Compression compression = Compression::decode)
      : redactor_(std::move(patterns)), compression_(compression) {}

  // A compressed body that cannot be decoded is refused.
  std::optional<Refusal> filter_head(Response& response, bool has_body);
  // Like move_body.
  bool filter_body(Body& from, Body& to);
  bool is_corrupt() const { return corrupt_; }
  // In a body that is kept compressed, which then stops short of the key.
  bool found_unmaskable_key() const {
    return inflater_ && compression_ == Compression::keep && redactor_.has_masked();
  }

 private:
  bool pass_compressed(Body& from, Body& to);
  void end_body(Body& from, Body& to);
  void mask(Headers& headers) const;

  StreamRedactor redactor_;
  Compression compression_;
  std::optional<Inflater> inflater_;
  Buffer withheld_;    // compressed bytes that are not yet known to be free of keys
  Buffer unsearched_;  // a copy of their end, for the inflater to consume
  bool inflater_has_more_ = false;
  bool corrupt_ = false;
};

}  // namespace space::front
