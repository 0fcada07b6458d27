// The requests that lead into one sandbox. access.h says who may make them. "wake" counts only if the
// sandbox's ingress allows that.
#pragma once

#include "space-api/conversation.h"

namespace space::api {

// "wake" -> "id", "pass", "timeline", "cuts", and what a command needs. Beside the answer come the sandbox's
// activity file, locked, and a socket to the agent if that answers.
//
// With "timeline", a client that was cut off dials again: that wakes nothing, and fails if its guest is gone.
// With "port" the socket leads only to that port of the guest, and a public one needs no token.
void dial(Conversation& talk);

// "wake", "timeline", "port" -> "state", "reachable" and "cuts", now and at each change, until the front
// hangs up.
void watch(Conversation& talk);

// "since" -> what advice_since() returns.
void advise(Conversation& talk);

}  // namespace space::api
