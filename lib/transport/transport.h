// Accepting connections, and TLS, on Boost.Asio. Either end of a TLS connection is carried to a socket pair,
// so the rest of a program knows only plain sockets.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/fd.h"

namespace space {

struct TlsFiles {
  std::string certificate;
  std::string key;
};

class Reception {
 public:
  struct Visitor {
    Fd socket;
    std::string peer;       // a uid on a Unix socket, an IPv4 address, or an IPv6 network
    bool is_local = false;  // it came by a Unix socket
    bool is_encrypted = false;
    std::shared_ptr<void> place;  // from `admit`
  };
  struct Callbacks {
    // Called before anything is read. Null turns the connection away, and anything else is kept while it
    // lasts.
    std::function<std::shared_ptr<void>(const Visitor& visitor)> admit;
    std::function<void(Visitor visitor)> serve;
  };

  // With files, which it reads at once, TCP connections have TLS. Throws Exit::usage.
  Reception(std::vector<Fd> listeners, const std::optional<TlsFiles>& tls);
  ~Reception();

  // Until `lifeline` turns readable.
  void run(const Callbacks& callbacks, int lifeline);

 private:
  class Loop;
  std::unique_ptr<Loop> loop_;
};

// Makes a TLS connection of `tcp`, with a server that the system's roots vouch for as `host`. Throws if that
// fails. Otherwise it calls `on_verified`, and carries `plain` until either end has gone.
void carry_over_tls(Fd tcp, Fd plain, const std::string& host, const std::function<void()>& on_verified);

}  // namespace space
