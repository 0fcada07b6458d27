#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/fd.h"

namespace space {

struct Mapping {
  std::string address = "127.0.0.1";
  std::uint16_t host_port = 0;  // 0 lets the kernel choose
  std::uint16_t guest_port = 0;
};

// [[ADDRESS:]HOST_PORT:]GUEST_PORT, with an IPv6 address in brackets. Throws Exit::usage.
Mapping parse_mapping(std::string_view text);

struct Listener {
  Fd socket;
  std::string endpoint;  // ADDRESS:PORT, as bound
  std::uint16_t guest_port;
};

// Throws Exit::conflict if the port is taken.
Listener listen_for(const Mapping& mapping);

}  // namespace space
