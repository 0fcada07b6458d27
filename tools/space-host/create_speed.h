// The host's options that slow a create, as pure functions. Since Linux 6.0, moving a process to a cgroup
// waits for an RCU grace period unless the hierarchy has `favordynmods`. The container runtime makes that
// move on cgroup v2, and KVM makes it for each VM's NX huge page recovery thread. See "Linux 6.1 boot time
// regressions" in Firecracker's docs/prod-host-setup.md.
#pragma once

#include <string>

#include "space-host/finding.h"

namespace space {

struct SpeedFacts {
  std::string release;  // uname -r
  std::string mounts;   // /proc/self/mounts
  bool uses_kvm = false;
  std::string nx_huge_pages;  // the parameter of the module kvm; empty if the kernel does not say
  std::string itlb_multihit;  // the CPU's vulnerability; likewise
};

Finding judge_favordynmods(const SpeedFacts& facts);
Finding judge_nx_huge_pages(const SpeedFacts& facts);

}  // namespace space
