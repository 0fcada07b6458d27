// Where a server is, and a connection to it.
#pragma once

#include <string>

#include "common/fd.h"

namespace space {

struct ServerAddress {
  std::string url;
  std::string socket_path;  // or else:
  std::string host;
  std::string port;
  std::string authority = "localhost";
  bool has_tls = false;

  // "unix:PATH", "https://HOST[:PORT]", or "http://HOST[:PORT]" for this machine. Throws Exit::usage.
  static ServerAddress parse(std::string_view url);

  // A plain socket, behind which a helper speaks TLS if need be. Throws Unreachable if another attempt might
  // help.
  Fd connect(Deadline deadline) const;
};

}  // namespace space
