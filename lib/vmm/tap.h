#pragma once

#include <sys/types.h>

#include "common/fd.h"

namespace space {

// Attaches to the tap of that name in the namespace, as a VMM does; makes it if it is missing.
Fd open_tap(const Fd& netns, const char* name);
// Lets a process of that uid attach, once this descriptor is closed.
void give_tap(const Fd& tap, uid_t uid);
// The host's end of the link to the agent, addressed and up.
Fd open_agent_tap(const Fd& netns);

}  // namespace space
