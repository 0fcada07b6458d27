#include "client/forwarder.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/connection.h"
#include "common/report.h"

namespace space {

void carry(const Client& client, const Fd& tcp, std::uint16_t guest_port, Type request) {
  Connection connection(client, Connection::Probe::silence);
  try {
    connection.open_port(guest_port, request);
  } catch (const Error& error) {
    return warn(client.blame(error).what());
  }
  connection.relay_to(tcp);
}

void Forwarder::watch(PollSet& set) {
  set.add(children_.fd(), POLLIN, [this] { reap(); });
  if (connections_ >= most_) return;
  for (const Listener& listener : listeners_)
    set.add(listener.socket.get(), POLLIN, [&] { accept(listener); });
}

void Forwarder::reap() {
  while (children_.next()) continue;
  while (waitpid(-1, nullptr, WNOHANG) > 0) --connections_;
}

void Forwarder::accept(const Listener& listener) {
  const Fd tcp(accept4(listener.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
  if (!tcp) return;
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return warn(Error::from_errno("start a process", "a connection").what());
  if (child > 0) {
    ++connections_;
    return;
  }
  try {
    for (Listener& other : listeners_) other.socket.reset();
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) handler_(tcp, listener.port.guest_port);
  } catch (const std::exception&) {
    _exit(1);  // a reset by either end is everyday traffic, and the peer has been told
  }
  _exit(0);
}

}  // namespace space
