// Keeps keys out of the responses of a host that may be given one.
#pragma once

#include <optional>

#include "space-front/http_message.h"
#include "space-front/inflater.h"
#include "space-front/redaction.h"
#include "space-front/refusal.h"

namespace space::front {

// Has the request ask only for encodings through which the filter can see.
void ask_for_readable_response(Request& request);

class ResponseFilter {
 public:
  explicit ResponseFilter(std::shared_ptr<const KeyPatterns> patterns) : redactor_(std::move(patterns)) {}

  // A compressed body reaches the guest decoded. One that cannot be decoded is refused.
  std::optional<Refusal> filter_head(Response& response, bool has_body);
  // Like move_body.
  bool filter_body(Body& from, Body& to);
  bool is_corrupt() const { return corrupt_; }

 private:
  void mask(Headers& headers) const;

  StreamRedactor redactor_;
  std::optional<Inflater> inflater_;
  bool corrupt_ = false;
};

}  // namespace space::front
