#include "agent/start_programs.h"

#include <unistd.h>

#include "agent/cgroups.h"
#include "agent/launch.h"
#include "agent/trust.h"
#include "agent/trust_variables.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "os/process.h"

namespace space::agent {
namespace {

void run_if_present(const char* program, Deadline deadline) {
  if (!exists(program)) return;
  // No command has this number.
  static const CommandGroup services(0);
  const Fd cgroup = services.open();
  refresh_trust();
  const std::vector<std::string> variables =
      to_assignments(trusting_environment({{"PATH", kDefaultPath}, {"HOME", "/root"}}, "/"));
  const ProcessId child =
      spawn({.argv = {program},
             .env = variables,
             .fds = {{STDOUT_FILENO, STDERR_FILENO}, {STDERR_FILENO, STDERR_FILENO}},
             .detach = true,
             .prepare = [&] { write_kernel_file(cgroup.proc_path() + "/cgroup.procs", "0"); }});
  if (!child.wait(deadline)) throw Error(Exit::conflict, program, "has not ended; going on beside it");
  if (const int status = wait_for_child(child.pid); status != 0) {
    throw Error(Exit::failed, program, cat("exited with ", status));
  }
}

}  // namespace

// The host allows a boot 120 s, and must take a snapshot in that time.
void run_start_program() {
  timespec uptime{};
  clock_gettime(CLOCK_BOOTTIME, &uptime);
  run_if_present("/etc/space/start", 90s - std::chrono::seconds(uptime.tv_sec));
}

// The host allows an identity 30 s.
void run_new_ca_program() { run_if_present("/etc/space/new-ca", 20s); }

}  // namespace space::agent
