#pragma once

#include "agent_wire/channel.h"

namespace space::agent {

// For a worker: tells the host which TCP ports are listened on, and again when that changes, until it hangs
// up.
void report_listeners(Channel& channel);

}  // namespace space::agent
