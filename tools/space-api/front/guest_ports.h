#pragma once

#include "front/call.h"
#include "front/port_request.h"

namespace space::api {

// Passes the request on to the guest, which is woken for it, and its answer back. After a 101, bytes.
void serve_port(Call& call, const PortRequest& request);

}  // namespace space::api
