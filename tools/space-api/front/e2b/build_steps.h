// A build's steps run one after the other in a sandbox, which is then committed with its processes.
#pragma once

#include "front/e2b/build.h"

namespace space::api::e2b {

// Throws for what could be known to fail.
void check_recipe(const Json& recipe);
// Ends the build, one way or the other.
void run_build(const Errand& errand, Build& build, const Json& recipe) noexcept;

}  // namespace space::api::e2b
