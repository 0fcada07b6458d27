#include "space-net/publish.h"

#include <unistd.h>

#include "client/forwarder.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "sandbox/cgroup.h"
#include "sandbox/ports.h"
#include "sandbox/teardown.h"

namespace space {
namespace {

// Room for a process for each connection, and for a wake.
constexpr CgroupLimits kLimits{
    .cpu_percent = 200, .memory_bytes = kGiB, .tasks = 4 * Forwarder::kMostConnections};

ProcessId start_publisher(const Sandbox& sandbox, const std::vector<Listener>& listeners) {
  const Cgroup cgroup(sandbox.root(), sandbox.id(), Part::ports);
  cgroup.create(kLimits);
  const Fd log = open_file(sandbox.path("ports.log"), O_WRONLY | O_CREAT | O_APPEND);
  Spawn request{.argv = {helper_path("space-publisher"), sandbox.id()},
                .variables = {{"SPACE_ROOT", sandbox.root().path()}},
                .fds = {{STDERR_FILENO, log.get()}},
                .detach = true};
  for (int fd = STDERR_FILENO + 1; const Listener& listener : listeners) {
    request.argv.push_back(cat(listener.port.guest_port));
    request.fds[fd++] = listener.socket.get();
  }
  return cgroup.spawn(driver::without_environment(request, sandbox.root()));
}

}  // namespace

void publish_ports(Sandbox& sandbox) {
  Record& record = sandbox.record();
  if (record.ports.empty() || is_published(record)) return;
  // A launch that was killed may have left a process that the record does not know.
  release_ports(sandbox);
  std::vector<Listener> listeners;
  listeners.reserve(record.ports.size());
  for (const PortMapping& port : record.ports) listeners.push_back(listen_for(port, DualStack::no));

  Rollback undo([&] { release_ports(sandbox); });
  record.publisher = start_publisher(sandbox, listeners);
  for (std::size_t index = 0; index < listeners.size(); ++index) record.ports[index] = listeners[index].port;
  sandbox.save();
  undo.commit();
}

}  // namespace space
