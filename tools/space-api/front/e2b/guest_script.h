// Commands that this server runs in a guest for its own ends. Most are verbs of guest/e2b/step.
#pragma once

#include "front/guest.h"
#include "front/guest_files.h"

namespace space::api::e2b {

// As root, unless the caller changes that.
Command step_command(const Server& server, std::vector<std::string> arguments);

// Returns the end of its stdout. Throws Exit::failed, with the end of all that it said, unless it exits with
// 0.
std::string run_command(const Errand& errand, const Client& client, const Command& command,
                        const Sink& log = {}, int input = -1);

// For a guest that has just booted. It runs the template's start command, if there is one, until that is
// ready.
Command start_command(const Server& server);

}  // namespace space::api::e2b
