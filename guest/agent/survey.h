// What a directory holds, and how that changes.
#pragma once

#include "agent_wire/channel.h"
#include "agent_wire/tree_reader.h"

namespace space::agent {

// An `entry` for `path`, and for what lies up to `depth` levels below it. Only `path` itself may be a link to
// a directory.
void send_entries(const std::string& path, std::uint64_t depth, const MessageSink& sink);

// Sends `done`, and then a `changed` for each change in the directory. Throws when the host or the directory
// is gone.
[[noreturn]] void send_changes_in(const std::string& path, bool with_descendants, Channel& channel);

}  // namespace space::agent
