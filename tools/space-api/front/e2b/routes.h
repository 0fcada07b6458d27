#pragma once

#include "front/port_request.h"
#include "front/routes.h"

namespace space::api::e2b {

// The control plane.
Routes sandbox_routes();
Routes template_routes();
Routes build_routes();
Routes volume_routes();

// What E2B's own daemon in the guest would answer. The sandbox is empty if only a signature tells it.
void serve_envd(Call& call, const std::string& sandbox);
// Any other port of a guest.
void serve_traffic(Call& call, PortRequest request);

}  // namespace space::api::e2b
