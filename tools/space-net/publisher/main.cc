// space-publisher ID GUEST_PORT...
//
// Carries the connections to a sandbox's published ports. It has a listening socket for each port, from
// descriptor 3 on, and lives until the sandbox is removed. Only a connection is a client of the sandbox, so
// a sandbox that nobody connects to goes idle like any other.
#include <unistd.h>

#include <span>

#include "cli/environment.h"
#include "cli/tool.h"
#include "client/forwarder.h"
#include "client/local_client.h"
#include "common/random.h"
#include "common/report.h"
#include "driver/verbs.h"

namespace space {
namespace {

// Whoever can connect can make us write a line.
void bound_the_log() {
  constexpr off_t kLongestLog = 64 * kKiB;
  if (lseek(STDERR_FILENO, 0, SEEK_END) > kLongestLog) check(ftruncate(STDERR_FILENO, 0), "empty the log");
}

void serve(const std::string& id, const Fd& tcp, std::uint16_t guest_port) {
  bound_the_log();
  std::optional<LocalClient> client;
  try {
    client.emplace(open_root(), id, driver::wake_once);
  } catch (const Error& error) {
    return warn(error.what());
  }
  carry(*client, tcp, guest_port);
}

int publish(std::span<char*> arguments) {
  if (arguments.size() < 3 || !is_id(arguments[1]))
    throw Error(Exit::usage, {}, "only space-net runs this program");
  const std::string id = arguments[1];
  std::vector<Listener> listeners;
  for (int fd = STDERR_FILENO + 1; const char* text : arguments.subspan(2)) {
    const auto port = static_cast<std::uint16_t>(parse_count(text, "a port", 1, UINT16_MAX));
    listeners.push_back({Fd(fd++), {.guest_port = port}});
  }
  Forwarder forwarder(listeners, [&](const Fd& tcp, std::uint16_t port) { serve(id, tcp, port); });
  for (;;) {
    PollSet set;
    forwarder.watch(set);
    set.run();
  }
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::publish({argv, static_cast<std::size_t>(argc)}); });
}
