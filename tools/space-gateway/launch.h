#pragma once

#include <vector>

#include "gateway_state/files.h"
#include "os/process.h"

namespace space {

// Starts the monitor and the front in the gateway's cgroup, and returns them in that order. They are not
// ready yet: see await_gateway.
std::vector<ProcessId> launch_gateway(const GatewayFiles& files, const Fd& netns);

}  // namespace space
