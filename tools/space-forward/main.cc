// space-forward: carry TCP connections from ports of the host to ports in a sandbox. See space-forward(1).
#include "cli/command_line.h"
#include "cli/tool.h"
#include "client/forwarder.h"
#include "driver/verbs.h"
#include "pipe/selection.h"
#include "sandbox/ports.h"

namespace space {
namespace {

// As for a published port, but a guest's port that stands alone is the host's too.
std::vector<Listener> listen_for_all(const std::vector<std::string>& mappings) {
  std::vector<Listener> listeners;
  for (const std::string& text : mappings) {
    const bool stands_alone = text.find(':', 1) == std::string::npos;
    std::vector<PortMapping> ports;
    add_ports(ports, text, "ports");
    for (PortMapping& port : ports) {
      if (stands_alone) port.first_host_port = port.last_host_port = port.guest_port;
      listeners.push_back(listen_for(port, DualStack::as_the_host_does));
    }
  }
  return listeners;
}

// Ends by a signal, or by throwing when the sandbox has ended.
[[noreturn]] void serve(const Client& client, std::vector<Listener>& listeners) {
  for (const Listener& listener : listeners) print_line(endpoint_of(listener.port));
  Forwarder forwarder(listeners, [&](const Fd& tcp, std::uint16_t port) { carry(client, tcp, port); });
  for (const auto sandbox = client.watch();; sandbox->interrupted()) {
    PollSet set;
    sandbox->watch(set);
    forwarder.watch(set);
    set.run();
  }
}

int tool_main(int argc, char** argv) {
  std::string name;
  std::vector<std::string> mappings;
  CommandLine line(
      "Forward TCP ports of the host into a sandbox, until interrupted.",
      {"space forward dev 8080:80", "space forward dev 0:5432          # takes a free port, and prints it",
       "space forward dev 0.0.0.0:8080:80 # for other hosts too"});
  line.operand("NAME", name, "The sandbox; - reads its descriptor");
  line.operands("PORTS", mappings, "[[ADDRESS:]HOST_PORT:]GUEST_PORT; the address is 127.0.0.1 by default");
  line.parse(argc, argv);
  if (mappings.empty())
    throw Error(Exit::usage, {}, "no port was given", "as in: space forward NAME 8080:80");

  std::vector<Listener> listeners = listen_for_all(mappings);
  const auto forward = [&](const Client& client) -> int { serve(client, listeners); };
  return for_each_sandbox(name, std::nullopt, driver::wake, forward).value_or(0);
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::tool_main(argc, argv); });
}
