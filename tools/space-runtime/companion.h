#pragma once

#include "client/client.h"
#include "sandbox/cgroup.h"
#include "space-runtime/mounts.h"

namespace space::runtime {

// A child of a stand-in, which does what must not hold up the process's output. And since no code runs on
// SIGKILL, it is what kills the process in the guest when the stand-in has had that.
class Companion {
 public:
  struct Duties {
    std::vector<Copy> copies;  // to follow
    std::int64_t copied_at_ns = 0;
    // For a pod's first container: the sandbox's cgroup for ports, so that connections cost the pod nothing.
    std::optional<Cgroup> ingress = {};
  };

  Companion(const Client& client, std::uint64_t process, const Duties& duties);
  Companion(const Companion&) = delete;
  Companion& operator=(const Companion&) = delete;
  ~Companion();

  const ProcessId& process() const { return child_; }

 private:
  Fd lifeline_;
  ProcessId child_;
};

}  // namespace space::runtime
