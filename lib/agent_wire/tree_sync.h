// The two ends of a sync, which the host and the agent share. docs/protocol.md has the conversation.
//
// The source lists itself, the destination says which entries it wants, and the source sends a tree of those.
// So a source learns nothing else of the destination, and can be asked for nothing that it did not list.
#pragma once

#include <string>

#include "agent_wire/listing.h"
#include "agent_wire/sync_peer.h"
#include "agent_wire/tree_writer.h"

namespace space {

// `listing` is that of `source`.
void send_changes(const std::string& source, Listing listing, SyncPeer& peer, Owners owners = Owners::untold);

// Touches nothing until the whole listing has come. What the source lacks is deleted last.
void receive_changes(const std::string& destination, const Exclusions& exclusions, const WriteRules& rules,
                     SyncPeer& peer);

}  // namespace space
