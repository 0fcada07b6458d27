#pragma once

#include "common/settings.h"
#include "sandbox/record.h"

namespace space::runtime {

// An OCI `linux.resources`, as FILE=value for the container's cgroup in a guest with so much memory.
std::vector<std::string> limits_of(const Json& resources, std::uint64_t guest_memory_bytes);

// Whether its rules let the container use every device. If not, it has only those that it is given.
bool allows_all_devices(const Json& resources);

// The VM for the pod that begins with this container. Where that has no limit, the settings decide.
Machine machine_for(const Json& config, const Settings& settings);

}  // namespace space::runtime
