// Commands run in /sys/fs/cgroup/commands/<id>. The limits there leave the agent processes, memory and CPU to
// answer with, and a command's own cgroup finds all of its descendants and counts their deaths by OOM.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "common/fd.h"

namespace space::agent {

void prepare_cgroups();

class CommandGroup {
 public:
  // With `within`, it lies below the group of that process, and has no limits or counters of its own.
  explicit CommandGroup(std::uint64_t process_id, std::uint64_t within = 0);
  CommandGroup(const CommandGroup&) = delete;
  CommandGroup& operator=(const CommandGroup&) = delete;
  ~CommandGroup();

  Fd open() const;
  // Each is FILE=value.
  void set(const std::vector<std::string>& settings) const;
  bool populated() const;
  bool lost_a_process_to_oom() const;
  // Of all that has ever run in it. Nothing if the kernel does not say.
  std::optional<std::uint64_t> cpu_time_us() const;
  std::optional<std::uint64_t> peak_memory_bytes() const;
  void signal(int number) const;

 private:
  std::string path_;
};

}  // namespace space::agent
