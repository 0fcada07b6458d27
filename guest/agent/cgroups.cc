#include "agent/cgroups.h"

#include <unistd.h>

#include <csignal>

#include "agent/boot.h"
#include "agent/trust_variables.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace space::agent {
namespace {

constexpr const char* kCommands = "/sys/fs/cgroup/commands";
constexpr std::string_view kControllers = "+cpu +memory +pids";
constexpr std::uint64_t kReservedMemory = 16 * kMiB;

// The number after `key` in a file of lines such as "oom_kill 2" or "MemAvailable:  4096 kB".
std::optional<std::uint64_t> find_value(const std::string& path, std::string_view key) {
  const std::string text = read_if_exists(path).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with(key)) return parse_number(split(trim(line.substr(key.size())), ' ').front());
  }
  return std::nullopt;
}

std::uint64_t value_in(const std::string& path, std::string_view key) {
  return find_value(path, key).value_or(0);
}

// The deepest first.
void visit_groups(const std::string& top, const std::function<void(const std::string&)>& visit) {
  constexpr nlink_t kLinksOfALeaf = 2;
  const auto status = status_of(top);
  if (!status || !S_ISDIR(status->st_mode)) return;
  if (status->st_nlink > kLinksOfALeaf) {
    for (const std::string& name : list_directory(top)) visit_groups(cat(top, '/', name), visit);
  }
  visit(top);
}

struct Limits {
  std::uint64_t tasks;
  std::uint64_t memory_bytes;

  // What is left after room has been kept for somebody else.
  Limits less_reserve() const {
    return {tasks - tasks / 8, memory_bytes - std::min(memory_bytes / 8, kReservedMemory)};
  }
  void apply(const std::string& cgroup) const {
    write_kernel_file(cgroup + "/pids.max", cat(tasks));
    write_kernel_file(cgroup + "/memory.max", cat(memory_bytes));
  }
};

// Measured at boot, while all is free.
const Limits& limits_of_all_commands() {
  static const Limits limits =
      Limits{std::min(value_in("/proc/sys/kernel/threads-max", ""), value_in("/proc/sys/kernel/pid_max", "")),
             value_in("/proc/meminfo", "MemAvailable:") * kKiB}
          .less_reserve();
  return limits;
}

}  // namespace

void prepare_cgroups() {
  write_kernel_file("/sys/fs/cgroup/cgroup.subtree_control", kControllers);
  make_directories(kCommands, 0755);
  write_kernel_file(cat(kCommands, "/cgroup.subtree_control"), kControllers);
  limits_of_all_commands().apply(kCommands);
}

CommandGroup::CommandGroup(std::uint64_t process_id, std::uint64_t within)
    : path_(cat(kCommands, '/', within == 0 ? "" : cat(within, '/'), process_id)) {
  if (within != 0) {
    if (mkdir(path_.c_str(), 0755) < 0) throw Error(Exit::conflict, {}, "container not running");
    return;
  }
  make_directories(path_, 0755);
  // Less again, so that a fork bomb thrashes by itself, and another command can start beside it.
  limits_of_all_commands().less_reserve().apply(path_);
}

CommandGroup::~CommandGroup() {
  if (rmdir(path_.c_str()) < 0)
    attempt([this] { visit_groups(path_, [](const std::string& group) { rmdir(group.c_str()); }); });
}

void CommandGroup::set(const std::vector<std::string>& settings) const {
  for (const auto& [file, value] : parse_variables(settings)) {
    try {
      write_kernel_file(cat(path_, '/', file), value);
    } catch (const Error& error) {
      throw Error(Exit::unsupported, cat(file, '=', value), error);
    }
  }
}

Fd CommandGroup::open() const { return open_file(path_, O_PATH | O_DIRECTORY); }

bool CommandGroup::populated() const { return value_in(path_ + "/cgroup.events", "populated ") > 0; }

bool CommandGroup::lost_a_process_to_oom() const {
  return value_in(path_ + "/memory.events", "oom_kill ") > 0;
}

std::optional<std::uint64_t> CommandGroup::cpu_time_us() const {
  return find_value(path_ + "/cpu.stat", "usage_usec ");
}

std::optional<std::uint64_t> CommandGroup::peak_memory_bytes() const {
  return find_value(path_ + "/memory.peak", "");
}

void CommandGroup::signal(int number) const {
  // Unlike a walk over the members, this cannot be outrun by forks.
  if (number == SIGKILL) return write_kernel_file(path_ + "/cgroup.kill", "1");
  std::string members;
  visit_groups(path_, [&](const std::string& group) { members += read_file(group + "/cgroup.procs"); });
  for (const std::string_view member : split(members, '\n')) {
    if (const auto pid = parse_number(member).value_or(0); pid > 1) kill(static_cast<pid_t>(pid), number);
  }
}

}  // namespace space::agent
