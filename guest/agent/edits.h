// Changes to one path of the guest.
#pragma once

#include "agent_wire/channel.h"
#include "agent_wire/destination.h"

namespace space::agent {

// Of what is made for the request's `user`.
Owner owner_in(const Message& request);

bool is_edit(Type request);
// Carries it out. The last `done` is the caller's to send.
void edit(const Message& request, Channel& channel);

}  // namespace space::agent
