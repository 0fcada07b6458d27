#pragma once

#include "common/settings.h"
#include "sandbox/record.h"

namespace space::runtime {

// An OCI `linux.resources`, as FILE=value for the container's cgroup in a guest with so much memory.
std::vector<std::string> limits_of(const Json& resources, std::uint64_t guest_memory_bytes);

// Whether its rules let the container use every device. If not, it has only those that it is given.
bool allows_all_devices(const Json& resources);

// The most that all of a pod's containers may use. A number is not above 0 if there is no such limit.
struct Ceiling {
  std::int64_t memory_bytes = 0;
  std::int64_t cpu_quota_us = 0;
  std::int64_t cpu_period_us = 0;
  bool covers_all = true;  // or some of its containers have no limit on memory, and are not counted

  static Ceiling of_container(const Json& config);
  // CRI tells a pod's first container the sums. The kubelet limits the pod's cgroup only if they cover all.
  static Ceiling of_pod(const Json& config, bool cgroup_has_limit);
};

// Where there is no limit, the settings decide.
Machine machine_for(const Ceiling& ceiling, const Settings& settings);

}  // namespace space::runtime
