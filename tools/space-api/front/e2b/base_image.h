// The template that a build starts from.
#pragma once

#include "front/errand.h"
#include "front/guest_files.h"

namespace space::api::e2b {

// Its line of `space template ls --json`. An image that is not a template here is pulled, in a sandbox.
Json base_of(const Errand& errand, const Json& recipe, const Json& policy, const Sink& log);

}  // namespace space::api::e2b
