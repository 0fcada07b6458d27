// E2B's API, as a translation onto the native operations. docs/e2b.md says what it covers.
#pragma once

#include "front/call.h"
#include "front/port_request.h"

namespace space::api::e2b {

// Whether a request is for this folder. `port` is what the native API makes of it.
bool claims(const Http1Head& head, const std::optional<PortRequest>& port);
void serve(Call& call);
// For an answer that has not begun.
void refuse(Call& call, const std::exception& error);

}  // namespace space::api::e2b
