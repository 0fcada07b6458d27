// The head of a request to the server: its URL, and what of it would go on to a guest.
#include <algorithm>

#include "front/port_request.h"
#include "fuzz.h"
#include "http1/http1_writer.h"
#include "http1/target.h"

namespace space {
namespace {

std::optional<Http1Head> head_in(std::string_view text) {
  Http1Parser parser(Http1Parser::Expect::request);
  Buffer input;
  input.append(text);
  return parser.read_head(input) ? std::optional(parser.head()) : std::nullopt;
}

}  // namespace

void fuzz(std::string_view input) {
  const auto head = head_in(input);
  if (!head) return;
  if (const auto target = unless_refused([&] { return Target::parse(head->target); }))
    require(never_refused([&] { return Target::parse(target->text()); }) == *target,
            "a URL survives a round trip");

  const auto request = api::port_request(*head, "guests.test", false);
  if (!request) return;
  Request forwarded = request->forwarded;
  forwarded.authority = "1-0123456789abcdef.guests.test";
  Buffer sent;
  write_request_head(sent, forwarded, Framing::as_is);
  const auto received = head_in(sent.view());
  require(received && received->target == forwarded.target, "the guest can read what is passed on");
  require(never_refused([&] { return api::port_request(*received, "guests.test", false); })->token.empty(),
          "no token is passed on");
}

}  // namespace space
