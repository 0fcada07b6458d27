// A port of another sandbox, which the guest reaches at a port of its gateway.
#pragma once

#include <cstdint>
#include <string>

namespace space {

struct Link {
  std::uint16_t port = 0;
  std::string sandbox;  // its id, once the gateway has been configured
  std::uint16_t its_port = 0;

  // PORT:NAME:PORT. Throws Exit::usage.
  static Link parse(std::string_view text);
  std::string text() const;
  bool operator==(const Link&) const = default;
};

// A port at the gateway's own address. Throws Exit::usage.
std::uint16_t parse_gateway_port(std::string_view text);

}  // namespace space
