#pragma once

#include "agent_wire/message.h"

namespace space::agent {

// The answer to `usage`. It takes a tenth of a second, over which the CPUs are watched.
Message measure_usage();

}  // namespace space::agent
