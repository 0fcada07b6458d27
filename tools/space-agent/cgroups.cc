#include "space-agent/cgroups.h"

#include <unistd.h>

#include <csignal>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace space::agent {
namespace {

constexpr const char* kCommands = "/sys/fs/cgroup/commands";
constexpr std::string_view kControllers = "+cpu +memory +pids";
constexpr std::uint64_t kReservedMemory = 16 * kMiB;
constexpr std::uint64_t kReservedTasks = 128;

// The number after `key` in a file of lines such as "oom_kill 2" or "MemAvailable:  4096 kB"; 0 if absent.
std::uint64_t value_in(const std::string& path, std::string_view key) {
  const std::string text = read_if_exists(path).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key))
      return parse_number(split(trim(line.substr(key.size())), ' ').front()).value_or(0);
  }
  return 0;
}

std::uint64_t task_limit() {
  static const std::uint64_t limit = [] {
    const std::uint64_t most =
        std::min(value_in("/proc/sys/kernel/threads-max", ""), value_in("/proc/sys/kernel/pid_max", ""));
    return most - std::min(most / 2, kReservedTasks + most / 16);
  }();
  return limit;
}

}  // namespace

void prepare_cgroups() {
  write_kernel_file("/sys/fs/cgroup/cgroup.subtree_control", kControllers);
  make_directories(kCommands, 0755);
  write_kernel_file(cat(kCommands, "/cgroup.subtree_control"), kControllers);
  write_kernel_file(cat(kCommands, "/pids.max"), cat(task_limit()));
  const std::uint64_t available = value_in("/proc/meminfo", "MemAvailable:") * kKiB;
  write_kernel_file(cat(kCommands, "/memory.max"), cat(available - std::min(available / 4, kReservedMemory)));
}

CommandGroup::CommandGroup(std::uint64_t process_id) : path_(cat(kCommands, '/', process_id)) {
  make_directories(path_, 0755);
  // Less than all, so that another command can start beside a fork bomb.
  write_kernel_file(path_ + "/pids.max", cat(task_limit() - task_limit() / 8));
}

CommandGroup::~CommandGroup() { rmdir(path_.c_str()); }

Fd CommandGroup::open() const { return open_file(path_, O_PATH | O_DIRECTORY); }

bool CommandGroup::populated() const { return value_in(path_ + "/cgroup.events", "populated ") > 0; }

bool CommandGroup::lost_a_process_to_oom() const {
  return value_in(path_ + "/memory.events", "oom_kill ") > 0;
}

void CommandGroup::signal(int number) const {
  // Unlike a walk over the members, this cannot be outrun by forks.
  if (number == SIGKILL) return write_kernel_file(path_ + "/cgroup.kill", "1");
  const std::string members = read_file(path_ + "/cgroup.procs");
  for (const std::string_view member : split(members, '\n')) {
    if (const auto pid = parse_number(member).value_or(0); pid > 1) kill(static_cast<pid_t>(pid), number);
  }
}

}  // namespace space::agent
