#include "sandbox/cgroup.h"

#include <linux/magic.h>
#include <poll.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "os/lock.h"
#include "os/process.h"

namespace space {
namespace {

constexpr const char* kMount = "/sys/fs/cgroup";
constexpr unsigned kPeriodUs = 100'000;
constexpr std::array<std::string_view, 3> kSuffixes{"-vm", "-gateway", "-ports"};  // by Part

bool unified() {
  static const bool answer = [] {
    struct statfs status{};
    return statfs(kMount, &status) == 0 && status.f_type == CGROUP2_SUPER_MAGIC;
  }();
  return answer;
}

// A process joins them in this order, so the first is where it is sure to be found.
std::vector<std::string> hierarchies() {
  if (unified()) return {kMount};
  return {cat(kMount, "/pids"), cat(kMount, "/memory"), cat(kMount, "/cpu"), cat(kMount, "/cpuacct")};
}

std::string parent_name(const Root& root) { return "space-" + root.id(); }

void make_group(const std::string& path) {
  if (mkdir(path.c_str(), 0755) < 0 && errno != EEXIST) throw Error::from_errno("make the cgroup", path);
}

// In one write, so that a refusal of `memory` does not leave the others enabled.
void delegate_controllers(const std::string& group) {
  const std::string path = group + "/cgroup.subtree_control";
  const std::string enabled = read_file(path);
  const auto names = split(trim(enabled), ' ');
  std::vector<std::string> missing;
  for (const char* controller : {"cpu", "memory", "pids"}) {
    if (std::ranges::find(names, controller) == names.end()) missing.push_back(cat('+', controller));
  }
  if (!missing.empty()) write_kernel_file(path, join(missing, " "));
}

// Empty if the cgroup has gone. ENODEV says that it went while the file was being opened or read.
std::string read_group_file(const std::string& path) {
  try {
    return read_if_exists(path).value_or("");
  } catch (const Error& error) {
    if (error.system_error() != ENODEV) throw;
    return {};
  }
}

// The value of `key` in a file of "key value" lines; with no key, the file's only value.
std::uint64_t read_counter(const std::string& path, std::string_view key = {}) {
  const std::string text = read_group_file(path);
  for (const std::string_view line : split(text, '\n')) {
    const auto words = split(line, ' ');
    if (key.empty() || words.front() == key) return parse_number(words.back()).value_or(0);
  }
  return 0;
}

std::set<pid_t> members(const std::string& group) {
  const std::string text = read_group_file(group + "/cgroup.procs");
  std::set<pid_t> pids;
  for (const std::string_view line : split(text, '\n')) {
    if (const auto pid = parse_number(line)) pids.insert(static_cast<pid_t>(*pid));
  }
  return pids;
}

void kill_members(const std::string& group, Deadline deadline) {
  std::vector<ProcessId> found;
  for (const pid_t pid : members(group)) {
    try {
      found.push_back(ProcessId::of(pid));
    } catch (const Error& error) {
      if (error.code() != Exit::not_found) throw;
    }
  }
  if (found.empty()) return;
  // A pid that is still listed has not gone to a stranger in the meantime.
  const std::set<pid_t> still = members(group);
  std::erase_if(found, [&](const ProcessId& process) { return !still.contains(process.pid); });
  for (const ProcessId& process : found) process.signal(SIGKILL);
  for (const ProcessId& process : found) process.wait(deadline);
}

// Whether the cgroup's own processes, if any, allow it.
bool try_to_delegate(const std::string& group) {
  try {
    delegate_controllers(group);
    return true;
  } catch (const Error& error) {
    if (error.system_error() != EBUSY && error.system_error() != EOPNOTSUPP) throw;
    return false;
  }
}

void move_members(const std::string& from, const std::string& to) {
  for (const pid_t pid : members(from)) {
    if (pid == 0) throw Error(Exit::unsupported, from, "has processes of another pid namespace");
    try {
      write_kernel_file(to + "/cgroup.procs", cat(pid));
    } catch (const Error& error) {
      if (error.system_error() != ESRCH) throw;
    }
  }
}

// In a container the top cgroup is an ordinary one, which cannot both have processes and hand down `memory`.
// They move to a leaf, where the container's limits still bind them. Docker-in-Docker does the same.
void delegate_from_top() {
  const std::string top = kMount;
  if (try_to_delegate(top)) return;
  const std::string control = top + "/cgroup.subtree_control";
  const Fd lock = lock_file(control, {.object = top});
  // With processes and one of these controllers it is the root of a threaded tree, and no leaf takes them.
  if (trim(read_file(top + "/cgroup.type")) == "domain threaded") write_kernel_file(control, "-cpu -pids");
  make_group(top + "/init");
  // One may fork, or be on its way out, while the others move.
  for (const Deadline deadline = 30s; !deadline.passed(); poll(nullptr, 0, 1)) {
    move_members(top, top + "/init");
    if (try_to_delegate(top)) return;
  }
  delegate_controllers(top);
}

// On v1, moving one thread avoids a lock that waits out an RCU grace period.
void enter(const std::string& name) {
  for (const std::string& hierarchy : hierarchies())
    write_kernel_file(cat(hierarchy, '/', name, unified() ? "/cgroup.procs" : "/tasks"), "0");
}

}  // namespace

Cgroup::Cgroup(const Root& root, std::string_view id, Part part)
    : name_(cat(parent_name(root), '/', id, kSuffixes.at(static_cast<std::size_t>(part)))) {}

std::string Cgroup::file(std::string_view controller, std::string_view name) const {
  return cat(kMount, unified() ? "" : cat('/', controller), '/', name_, '/', controller, '.', name);
}

void Cgroup::apply(const CgroupLimits& limits) const {
  const unsigned quota_us = kPeriodUs / 100 * limits.cpu_percent;
  write_kernel_file(file("pids", "max"), cat(limits.tasks));
  if (unified()) {
    write_kernel_file(file("cpu", "max"), cat(quota_us, ' ', kPeriodUs));
  } else {
    write_kernel_file(file("cpu", "cfs_quota_us"), cat(quota_us));
    // v1 counts socket buffers apart, and only once they have a limit.
    const std::string sockets = file("memory", "kmem.tcp.limit_in_bytes");
    if (space::exists(sockets)) write_kernel_file(sockets, cat(limits.memory_bytes));
  }
  limit_memory(limits.memory_bytes);
}

void Cgroup::limit_memory(std::uint64_t bytes) const {
  write_kernel_file(file("memory", unified() ? "max" : "limit_in_bytes"), cat(bytes));
  // Only a kernel that accounts for swap has this file.
  const std::string swap = file("memory", unified() ? "swap.max" : "memsw.limit_in_bytes");
  if (space::exists(swap)) write_kernel_file(swap, cat(unified() ? 0 : bytes));
}

void Cgroup::limit_memory_growth(std::uint64_t bytes) const {
  limit_memory(read_counter(file("memory", unified() ? "current" : "usage_in_bytes")) + bytes);
}

void Cgroup::make() const {
  if (unified()) delegate_from_top();
  for (std::string path : hierarchies()) {
    for (const std::string_view name : split(name_, '/')) {
      if (unified() && path != kMount) delegate_controllers(path);
      make_group(path += cat('/', name));
    }
  }
}

void Cgroup::create(const CgroupLimits& limits) const {
  try {
    make();
    apply(limits);
  } catch (const Error& error) {
    destroy();
    throw Error(Exit::unsupported, "cgroup limits cannot be applied", error,
                "the cpu, memory and pids controllers must be mounted and writable");
  }
}

// On v2, to move a process would wait for an RCU grace period.
ProcessId Cgroup::spawn(Spawn request) const {
  const Fd directory = unified() ? open_file(cat(kMount, '/', name_), O_PATH | O_DIRECTORY) : Fd();
  request.cgroup = directory.get();
  request.prepare = [&, then = std::move(request.prepare)] {
    if (!directory) join();
    if (then) then();
  };
  return space::spawn(request);
}

void Cgroup::join() const { enter(name_); }

void Cgroup::leave() { enter(unified() && space::exists(cat(kMount, "/init")) ? "init" : "."); }

void Cgroup::kill() const { kill_members(cat(hierarchies().front(), '/', name_), 30s); }

void Cgroup::destroy() const {
  const Deadline deadline = 30s;
  for (const std::string& hierarchy : hierarchies()) {
    const std::string group = cat(hierarchy, '/', name_);
    while (space::exists(group) && rmdir(group.c_str()) < 0) {
      if (errno != EBUSY || deadline.passed()) throw Error::from_errno("remove the cgroup", group);
      // The last threads of a process leave a moment after it, and v1 has no event for that.
      if (members(group).empty()) poll(nullptr, 0, 1);
      kill_members(group, deadline);
    }
  }
}

bool Cgroup::exists() const {
  return std::ranges::any_of(
      hierarchies(), [&](const std::string& hierarchy) { return space::exists(cat(hierarchy, '/', name_)); });
}

std::set<pid_t> Cgroup::processes() const { return members(cat(hierarchies().front(), '/', name_)); }

// None reads as "max" on v2, and as nearly 2^63 on v1.
bool Cgroup::has_memory_limit() const {
  const std::uint64_t bytes = read_counter(file("memory", unified() ? "max" : "limit_in_bytes"));
  return bytes != 0 && bytes < std::uint64_t{1} << 62U;
}

std::chrono::microseconds Cgroup::cpu_time() const {
  return std::chrono::microseconds(unified() ? read_counter(file("cpu", "stat"), "usage_usec")
                                             : read_counter(file("cpuacct", "usage")) / 1000);
}

std::uint64_t Cgroup::memory_bytes() const {
  return read_counter(file("memory", "stat"), unified() ? "anon" : "rss");
}

std::uint64_t Cgroup::oom_kills() const {
  return read_counter(file("memory", unified() ? "events" : "oom_control"), "oom_kill");
}

std::vector<std::string> Cgroup::sandboxes(const Root& root) {
  std::set<std::string> ids;
  for (const std::string& hierarchy : hierarchies()) {
    for (const std::string& name : list_directory(cat(hierarchy, '/', parent_name(root)))) {
      const auto ends_it = [&](std::string_view suffix) { return name.ends_with(suffix); };
      if (std::ranges::any_of(kSuffixes, ends_it)) ids.insert(name.substr(0, name.find('-')));
    }
  }
  return {ids.begin(), ids.end()};
}

void Cgroup::remove_parent(const Root& root) {
  for (const std::string& hierarchy : hierarchies()) rmdir(cat(hierarchy, '/', parent_name(root)).c_str());
}

}  // namespace space
