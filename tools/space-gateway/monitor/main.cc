// space-monitor: the privileged half of a sandbox's gateway. gateway_state/monitor_launch.h says how it is
// started.
#include <sys/prctl.h>
#include <sys/signalfd.h>

#include <csignal>

#include "cli/environment.h"
#include "cli/tool.h"
#include "common/file.h"
#include "gateway_state/monitor_launch.h"
#include "monitor/monitor.h"
#include "monitor/programs.h"
#include "os/process.h"

namespace space {
namespace {

Fd inherit(int fd) {
  check(fcntl(fd, F_SETFD, FD_CLOEXEC), "take a descriptor");
  return Fd(fd);
}

Fd watch_for_stop() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
  check(sigprocmask(SIG_BLOCK, &signals, nullptr), "block signals");
  return Fd(check(signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals"));
}

int monitor_main(int argc, char** argv) {
  if (argc != 3) throw Error(Exit::usage, {}, "only space-gateway runs this");
  check(prctl(PR_SET_DUMPABLE, 0), "forbid core dumps");
  hold_programs();
  const Fd stop = watch_for_stop();
  const GatewayFiles files(open_root(), argv[1], argv[2]);
  if (!files.has_authority())
    output_of({.argv = {helper_path("space-authority"), files.id(), files.family()}});
  Monitor monitor(files, inherit(kMonitorFrontFd), inherit(kMonitorControlFd), inherit(kMonitorNetnsFd));
  monitor.run(stop);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::monitor_main(argc, argv); });
}
