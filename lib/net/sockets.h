// IPv4 sockets, all non-blocking.
#pragma once

#include <netinet/in.h>

#include <compare>
#include <cstdint>

#include "common/fd.h"

namespace space {

// In host byte order.
struct SocketAddress {
  std::uint32_t address = 0;
  std::uint16_t port = 0;

  static SocketAddress from(const sockaddr_in& wire) {
    return {ntohl(wire.sin_addr.s_addr), ntohs(wire.sin_port)};
  }
  sockaddr_in wire() const {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}};
  }
  auto operator<=>(const SocketAddress&) const = default;
};

Fd make_socket(int type, int protocol = 0);
void enable_option(const Fd& socket, int level, int option);

// Bound to `local`, which need not be an address of the namespace, and open to TPROXY.
Fd bind_transparent(int type, SocketAddress local);

// A stream socket may still be connecting when this returns.
void start_connect(const Fd& socket, SocketAddress remote);

}  // namespace space
