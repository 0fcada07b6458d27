#pragma once

#include "sandbox/activity.h"
#include "sandbox/sandbox.h"

namespace space {

// If the sandbox is idle, returns the lock that keeps clients out while it is suspended; else an empty Fd.
// Idle means no client, no gateway traffic and next to no CPU.
Fd hold_if_idle(const Sandbox& sandbox, const IdleLimit& limit);

}  // namespace space
