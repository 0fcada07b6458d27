// Makes TCP connections in the host's namespace or the uplink's, directly or through a proxy's CONNECT. It
// decides nothing.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>

#include "gateway_state/link.h"
#include "gateway_state/proxy.h"
#include "monitor/resolver_client.h"
#include "net/sockets.h"

namespace space {

struct Route {
  std::vector<IpAddress> addresses;  // without a proxy: the first that answers
  std::uint16_t port = 0;
  std::optional<Proxy> proxy;  // and with one:
  std::string authority;       // "host:port"
  std::optional<Link> link;    // in place of all that
  // The proxy and --host-port are the host's. In a pod's network, the pod could be at their addresses.
  bool from_host = false;
};

class Dialer {
 public:
  // A socket, or none and the reason.
  using Done = std::function<void(Fd socket, std::string reason)>;

  Dialer(EventLoop& loop, ResolverClient& resolver, ResolverClient& host_resolver, const Fd& uplink)
      : loop_(loop), resolver_(resolver), host_resolver_(host_resolver), uplink_(uplink) {}

  // Calls back once, perhaps at once.
  void dial(Route route, Done done);

 private:
  struct Hop {
    IpAddress address;
    std::uint16_t port = 0;
    bool by_nat64 = false;
  };
  struct Attempt {
    Route route;
    Done done;
    std::deque<Hop> untried;
    std::string response;
    Fd socket;
    EventLoop::Handle watch;
    EventLoop::Handle timeout;
    EventLoop::Handle turn_timeout;
  };
  using Id = std::uint64_t;

  void find_proxy(Id id);
  void try_next(Id id, std::string reason);
  void on_connected(Id id);
  void on_proxy_response(Id id);
  void finish(Id id, const std::string& failure);

  EventLoop& loop_;
  ResolverClient& resolver_;
  ResolverClient& host_resolver_;
  const Fd& uplink_;
  std::map<Id, Attempt> attempts_;
  Id last_id_ = 0;
};

}  // namespace space
