// A container's files. Its root is an overlay on an image, which is a part of the guest's image drive. What
// it writes, and the copies of what its engine would have bound into it, are on the guest's disk or in its
// memory.
#pragma once

#include "agent_wire/channel.h"

namespace space::agent {

// At boot. In a guest with an image drive it does what every container would wait for, so that the base
// snapshot has it done.
void prepare_for_containers();

// For a worker. Both answer, and may be repeated.
void furnish(const Message& request, Channel& channel);
void discard(const Message& request, Channel& channel);

}  // namespace space::agent
