// What a request must satisfy before the policy is even asked.
#pragma once

#include <variant>

#include "gateway_wire/messages.h"
#include "http1/http_message.h"
#include "http1/refusal.h"

namespace space::front {

// The endpoint that a request on `connection` is for, if every name in it agrees with every other and with
// the connection. `request.headers` still holds the Host headers, and `request.authority` only :authority.
// Leaves in `request.authority` the text to send as either.
std::variant<gateway::Endpoint, Refusal> check_request(Request& request, const gateway::Endpoint& connection);

// The path and query of a target in any form.
std::string origin_form(std::string_view target);

}  // namespace space::front
