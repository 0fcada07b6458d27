// The requests that lead into one sandbox. Each names it in "sandbox".
//
// A pass is an attachment token without an end. It stays in the front, so that a stream which began in time
// can be made again after a snapshot. It ends with its issuer, as every attachment token does.
#pragma once

#include "space-api/conversation.h"

namespace space::api {

// For a manager. "ttl" -> "token", "sandbox", "expires".
void issue_token(Conversation& talk);
// For a manager. "port", and "public" to change it -> "sandbox", "port", "public".
void expose(Conversation& talk);

// -> "id", "pass".
void issue_pass(Conversation& talk);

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
