// The process that ends a sandbox's run when its timer is up. No server has to be there for that.
#pragma once

#include "sandbox/sandbox.h"

namespace space::driver {

// In place of the one that it has. The caller saves the record.
void set_alarm(Sandbox& sandbox, std::chrono::milliseconds from_now);

// For a sandbox that has just come up. It does nothing without a timer, or while that is running.
void start_timer(Sandbox& sandbox);

}  // namespace space::driver
