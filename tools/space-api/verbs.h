#pragma once

#include "space-api/conversation.h"

namespace space::api {

// Runs one of the served verbs as the caller's tenant. The request has "verb" and "arguments".
//
// The answer is {"accepted": true}, with "repeated" if an earlier create has done the work; then {"out"} and
// {"err"} with escaped bytes, and {"failure"} with the first error in its parts; then {"exit"}. A verb that
// changes a sandbox runs to its end even if nobody listens.
void run_verb(Conversation& talk);

}  // namespace space::api
