#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "os/process.h"
#include "root/root.h"

namespace space {

struct CgroupLimits {
  unsigned cpu_percent = 100;  // of one core
  std::uint64_t memory_bytes = 0;
  unsigned tasks = 0;
};

enum class Part { vm, gateway, ports };

// The cgroup of one part of a sandbox, on v2 or on v1. Every long-lived process joins one before it is
// executed, so the cgroup finds even a process whose launcher was killed before it could record the pid.
class Cgroup {
 public:
  Cgroup(const Root& root, std::string_view id, Part part);
  // One that a container engine has named, by its path from the top.
  explicit Cgroup(std::string path) : name_(std::move(path)) {}

  // With those above it, and without limits.
  void make() const;
  // Throws Exit::unsupported, with the reason, if the limits cannot be applied.
  void create(const CgroupLimits& limits) const;
  // The program is in it before its `prepare` runs.
  ProcessId spawn(Spawn request) const;
  // Moves the calling process, which must have one thread.
  void join() const;
  // Kills what is in it, and waits.
  void kill() const;
  // The same, and removes it. Succeeds if there is none.
  void destroy() const;
  bool exists() const;
  std::set<pid_t> processes() const;
  bool has_memory_limit() const;
  // So much more than it uses now, and no swap.
  void limit_memory_growth(std::uint64_t bytes) const;

  // Zero where there is no such cgroup.
  std::chrono::microseconds cpu_time() const;
  std::uint64_t memory_bytes() const;
  std::uint64_t oom_kills() const;

  // Moves the calling process, which must have one thread, out of whichever it was started in.
  static void leave();
  // The ids of the sandboxes that have one.
  static std::vector<std::string> sandboxes(const Root& root);
  // Removes the root's own cgroup, if it is empty.
  static void remove_parent(const Root& root);

 private:
  std::string file(std::string_view controller, std::string_view name) const;
  void apply(const CgroupLimits& limits) const;
  void limit_memory(std::uint64_t bytes) const;

  std::string name_;
};

}  // namespace space
