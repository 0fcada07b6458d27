// Carries TCP connections from ports of the host to ports in a guest, through its agent.
#pragma once

#include <functional>
#include <vector>

#include "agent_wire/vocabulary.h"
#include "client/client.h"
#include "client/listener.h"
#include "os/poll_set.h"
#include "os/signal_fd.h"

namespace space {

// Until either side ends it. Warns if nothing listens in the guest.
void carry(const Client& client, const Fd& tcp, std::uint16_t guest_port, Type request = Type::connect);

// Gives each connection a process, which ends with ours. The owner must have no other children.
class Forwarder {
 public:
  // Further ones wait in the kernel's backlog. Firecracker's vsock takes 1023 in all, commands included.
  static constexpr unsigned kMostConnections = 256;

  // Runs in the connection's process.
  using Handler = std::function<void(const Fd& tcp, std::uint16_t guest_port)>;

  Forwarder(std::vector<Listener>& listeners, Handler handler, unsigned most = kMostConnections)
      : listeners_(listeners), handler_(std::move(handler)), most_(most) {}

  void watch(PollSet& set);
  unsigned connections() const { return connections_; }

 private:
  void reap();
  void accept(const Listener& listener);

  std::vector<Listener>& listeners_;
  Handler handler_;
  unsigned most_;
  SignalFd children_{{SIGCHLD}};
  unsigned connections_ = 0;
};

}  // namespace space
