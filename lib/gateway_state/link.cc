#include "gateway_state/link.h"

#include "common/error.h"
#include "common/text.h"
#include "net/steering.h"
#include "policy/syntax.h"

namespace space {

Link Link::parse(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 3 || parts[1].empty())
    throw Error(Exit::usage, {}, "expected PORT:NAME:PORT", "as in 5432:database:5432");
  return {parse_gateway_port(parts[0]), std::string(parts[1]), parse_port(parts[2])};
}

std::string Link::text() const { return cat(port, ':', sandbox, ':', its_port); }

std::uint16_t parse_gateway_port(std::string_view text) {
  const std::uint16_t port = parse_port(text);
  if (port == kDnsPort) throw Error(Exit::usage, {}, "port 53 is the gateway's own resolver");
  return port;
}

}  // namespace space
