// A process of a container that space-runtime has asked for. The host has checked the engine's configuration
// and turned its words into the kernel's numbers, so this only carries a plan out.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "agent_wire/command.h"
#include "common/fd.h"
#include "common/json.h"

namespace space::agent {

class Container {
 public:
  explicit Container(const Containment& containment);

  uid_t uid() const { return static_cast<uid_t>(plan_["uid"].natural()); }
  // Where its terminals are.
  std::string pts() const { return bundle_ + "/pts"; }

  // In the agent. `clone` takes the flag for a new pid namespace, or 0.
  pid_t fork(const std::function<pid_t(std::uint64_t)>& clone) const;

  // In the child, in this order.
  void set_environment(const Command& command) const;
  void join_namespaces() const;
  void enter(const Command& command) const;
  // The first process calls `ready`, and then waits for SIGCONT.
  void await_start(const std::function<void()>& ready) const;

 private:
  bool is_first() const { return containment_.within == 0; }
  bool join(int wanted) const;
  void make(const Json& config, bool has_terminal) const;
  void drop_privileges() const;
  void load_filter() const;

  const Containment& containment_;
  Json plan_;
  std::string bundle_;
  // A pidfd, and the flags of that process's namespaces. The child could not name it by its pid.
  std::vector<std::pair<Fd, int>> joins_;
};

// As the process's own PATH and rights have it. Throws if it is there, but cannot be run.
std::optional<std::string> find_executable(const std::string& name);

}  // namespace space::agent
