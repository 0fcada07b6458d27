#pragma once

#include <memory>
#include <optional>

#include "http1/http_message.h"
#include "http1/refusal.h"

namespace space {

struct Http1Head {
  std::string method;
  std::string target;
  std::uint16_t status = 0;
  std::string reason;
  Headers headers;  // all of them
  std::optional<std::uint64_t> content_length;
  bool is_version_1_0 = false;
  bool keeps_alive = false;
};

// "Not Found" for 404, from Beast's table.
std::string_view usual_reason(std::uint16_t status);

// Reads one HTTP/1 message as it arrives: Beast's parser, and on top of it a refusal of every framing that
// another parser could read differently.
class Http1Parser {
 public:
  enum class Expect { request, response, response_to_head };

  explicit Http1Parser(Expect expect);
  ~Http1Parser();

  // Each consumes what it can of `input`. read_head returns true once the head is complete.
  bool read_head(Buffer& input);
  void read_body(Buffer& input, Body& body);
  // Ends a body that runs until the connection closes. For any other it is an error.
  void read_end_of_input(Body& body);

  Http1Head& head();
  bool done() const;
  const std::optional<Refusal>& error() const;

  class Reader;

 private:
  std::unique_ptr<Reader> reader_;
};

}  // namespace space
