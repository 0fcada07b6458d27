#pragma once

#include <string>

#include "common/json.h"

namespace space::agent {

// Gives the caller a mount namespace whose root is the container's, with the mounts of its `config`. If it
// has a terminal, that is our stdin.
void enter_container_root(const std::string& bundle, const Json& config, bool has_terminal);

}  // namespace space::agent
