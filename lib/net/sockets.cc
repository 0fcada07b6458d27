#include "net/sockets.h"

#include "common/error.h"

namespace space {

Fd make_socket(int type, int protocol) {
  return Fd(check(socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol), "make a socket"));
}

void enable_option(const Fd& socket, int level, int option) {
  const int on = 1;
  check(setsockopt(socket.get(), level, option, &on, sizeof on), "set a socket option");
}

Fd bind_transparent(int type, SocketAddress local) {
  Fd socket = make_socket(type);
  enable_option(socket, SOL_IP, IP_TRANSPARENT);
  enable_option(socket, SOL_SOCKET, SO_REUSEADDR);
  const sockaddr_in wire = local.wire();
  check(bind(socket.get(), reinterpret_cast<const sockaddr*>(&wire), sizeof wire), "bind a socket");
  return socket;
}

void start_connect(const Fd& socket, SocketAddress remote) {
  const sockaddr_in wire = remote.wire();
  if (connect(socket.get(), reinterpret_cast<const sockaddr*>(&wire), sizeof wire) < 0 &&
      errno != EINPROGRESS) {
    throw Error::from_errno("connect", {});
  }
}

}  // namespace space
