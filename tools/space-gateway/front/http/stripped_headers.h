// The headers that do not pass the gateway.
#pragma once

#include "http1/http_message.h"

namespace space::front {

// Removes what an edge could use to route a request to another tenant or path than the one checked.
void strip_routing_headers(Headers& headers);

}  // namespace space::front
