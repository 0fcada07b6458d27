#pragma once

#include "agent_wire/command.h"
#include "space-runtime/state.h"

namespace space::runtime {

// The command that runs an OCI `process` in the container. `joins` has the pids of the guest whose namespaces
// it shares, with the flags of those. For the first process it also keeps the container's seccomp filter.
Command first_process(const Container& container, const Json& config,
                      const std::map<std::uint64_t, int>& joins);
Command further_process(const Container& container, const Json& process);

}  // namespace space::runtime
