// HTTP/1 from a guest or an origin. Where a message ends must not depend on how its bytes arrive.
#include <algorithm>

#include "fuzz.h"
#include "http1/http1_parser.h"

namespace space {
namespace {

struct Parsed {
  std::string method;
  std::string target;
  std::uint16_t status = 0;
  Headers headers;
  std::optional<std::uint64_t> content_length;
  std::string body;
  Headers trailers;
  std::size_t bytes_left = 0;

  bool operator==(const Parsed&) const = default;
};

// Nothing unless the input begins with a whole message that is accepted.
std::optional<Parsed> parse(Http1Parser::Expect expect, std::string_view rest, std::size_t piece) {
  Http1Parser parser(expect);
  Buffer input;
  Body body;
  bool has_head = false;
  while (!rest.empty() && !body.ended && !parser.error()) {
    input.append(rest.substr(0, piece));
    rest.remove_prefix(std::min(piece, rest.size()));
    has_head = has_head || parser.read_head(input);
    if (has_head) parser.read_body(input, body);
  }
  if (has_head && !body.ended && !parser.error()) parser.read_end_of_input(body);
  if (!body.ended) return std::nullopt;
  const Http1Head& head = parser.head();
  return Parsed{head.method,         head.target,
                head.status,         head.headers,
                head.content_length, std::string(body.bytes.view()),
                body.trailers,       input.size() + rest.size()};
}

bool is_one_line(const Header& header) {
  return is_token(header.name) &&
         header.value.find_first_of(std::string_view("\r\n\0", 3)) == std::string::npos;
}

}  // namespace

void fuzz(std::string_view input) {
  const auto expect =
      input.starts_with("HTTP/") ? Http1Parser::Expect::response : Http1Parser::Expect::request;
  const auto whole = parse(expect, input, input.size());
  require(whole == parse(expect, input, 1 + input.size() % 13), "a message reads the same in pieces");
  if (!whole) return;
  require(
      std::ranges::all_of(whole->headers, is_one_line) && std::ranges::all_of(whole->trailers, is_one_line),
      "no field could be written out as two");
  if (expect == Http1Parser::Expect::request && whole->content_length) {
    require(whole->body.size() == *whole->content_length, "the body has the length that is passed on");
  }
}

}  // namespace space
