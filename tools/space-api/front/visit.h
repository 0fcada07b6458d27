// A connection, from its admission to its end.
#pragma once

#include "front/server.h"

namespace space::api {

// For Reception. It must not wait.
std::shared_ptr<void> admit(Server& server, const Visitor& visitor);
// In a thread of its own, so that a slow client holds up no other.
void serve(Server& server, Visitor visitor) noexcept;

}  // namespace space::api
