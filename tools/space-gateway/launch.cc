#include "space-gateway/launch.h"

#include <sys/resource.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/units.h"
#include "driver/verbs.h"
#include "gateway_state/monitor_launch.h"
#include "gateway_wire/launch.h"
#include "net/sockets.h"
#include "net/steering.h"
#include "os/unix_socket.h"
#include "sandbox/cgroup.h"
#include "sandbox/netns.h"

namespace space {
namespace {

// Four times the front's budget for buffers: what is in passing and socket buffers count too, and so does a
// secret's command.
constexpr CgroupLimits kLimits{.cpu_percent = 200, .memory_bytes = kGiB, .tasks = 128};
constexpr rlim_t kOpenFiles = 8192;
// The front's stderr is a file on the host's disk.
constexpr rlim_t kFrontFileBytes = kMiB;

struct GuestSockets {
  Fd tcp;
  Fd dns;
};

GuestSockets open_guest_sockets(const Fd& netns) {
  const InNetns inside(netns);
  GuestSockets sockets{.tcp = bind_transparent(SOCK_STREAM, {kDivertAddress, kDivertPort}),
                       .dns = bind_transparent(SOCK_DGRAM, {kDivertAddress, kDnsPort})};
  check(listen(sockets.tcp.get(), SOMAXCONN), "listen for the guest");
  enable_option(sockets.dns, SOL_IP, IP_PKTINFO);
  return sockets;
}

void set_limit(int resource, rlim_t value) {
  rlimit limit{value, value};
  if (setrlimit(resource, &limit) == 0) return;
  // A container may not let even root raise a hard limit.
  check(getrlimit(resource, &limit), "read a limit");
  limit.rlim_cur = limit.rlim_max;
  check(setrlimit(resource, &limit), "set a limit");
}

void set_limits() {
  set_limit(RLIMIT_NOFILE, kOpenFiles);
  set_limit(RLIMIT_CORE, 0);
}

}  // namespace

std::vector<ProcessId> launch_gateway(const GatewayFiles& files, const Fd& netns) {
  const Cgroup cgroup(files.root(), files.id(), Part::gateway);
  cgroup.create(kLimits);
  const GuestSockets guest = open_guest_sockets(netns);
  const Fd control = listen_unix(files.control_socket(), SOCK_SEQPACKET);
  const auto [monitor_end, front_end] = make_socket_pair(SOCK_SEQPACKET);
  const Fd log = open_file(files.error_log(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);

  const Spawn monitor{.argv = {helper_path("space-monitor"), files.id(), files.family()},
                      .variables = {{"SPACE_ROOT", files.root().path()}},
                      .fds = {{STDERR_FILENO, log.get()},
                              {kMonitorFrontFd, monitor_end.get()},
                              {kMonitorControlFd, control.get()},
                              {kMonitorNetnsFd, netns.get()}},
                      .detach = true,
                      .prepare = set_limits};
  const Spawn front{.argv = {helper_path("space-front"), cat(sandbox_uid(netns, Role::front))},
                    .env = std::vector<std::string>{},
                    .fds = {{STDERR_FILENO, log.get()},
                            {gateway::kFrontMonitorFd, front_end.get()},
                            {gateway::kFrontListenerFd, guest.tcp.get()},
                            {gateway::kFrontDnsFd, guest.dns.get()},
                            {gateway::kFrontNetnsFd, netns.get()}},
                    .detach = true,
                    .prepare = [] {
                      set_limits();
                      set_limit(RLIMIT_FSIZE, kFrontFileBytes);
                    }};
  // A link may have to wake the sandbox that it leads to.
  return {cgroup.spawn(driver::without_environment(monitor, files.root())), cgroup.spawn(front)};
}

}  // namespace space
