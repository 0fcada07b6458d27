// Giving back what a sandbox holds. Each function works when its part is missing or half made.
#pragma once

#include "sandbox/sandbox.h"
#include "storage/store.h"

namespace space {

// These change the record, and leave saving it to the caller.
void release_vm(Sandbox& sandbox);       // SIGKILL
void release_gateway(Sandbox& sandbox);  // SIGTERM, then SIGKILL
void release_net(Sandbox& sandbox);

// A step that holds the lock may be waiting minutes for its guest. Ending the VM cuts that short.
Sandbox lock_for_removal(const Root& root, const std::string& id);

// Everything, the record and the name too. It needs no free space.
void remove_sandbox(Sandbox& sandbox);
// What remains under an id that has no record.
void remove_remains(const Root& root, const Store& store, const std::string& id);

}  // namespace space
