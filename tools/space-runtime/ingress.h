// A pod's network namespace on the host. The guest is never joined to it.
#pragma once

#include "client/connection.h"
#include "client/forwarder.h"

namespace space::runtime {

// Listens in the caller's network namespace on each TCP port that the guest does, and carries the
// connections. So a port that the guest has not opened is refused, as a probe expects.
class Ingress {
 public:
  // Further ones wait. Firecracker's vsock takes 1023 in all, commands included.
  static constexpr unsigned kMostConnections = 896;

  explicit Ingress(const Client& client);

  // Each turn: watch(), run the set, advance().
  void watch(PollSet& set);
  void advance();
  // Takes no more connections, and gives those that are open until the deadline.
  void drain(Deadline deadline);

 private:
  void note(const Message& message);

  Connection connection_;
  std::optional<std::vector<PortMapping>> news_;
  std::vector<Listener> listeners_;
  Forwarder forwarder_;
  bool told_of_limit_ = false;
};

// The first IPv4 address in that process's network namespace, other than loopback's. Empty if there is none.
std::string address_of(const ProcessId& process);

// Makes a network namespace for the caller, with loopback up.
void enter_new_netns();

}  // namespace space::runtime
