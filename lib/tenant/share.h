// How much of the host a tenant has, and whether it may have more.
#pragma once

#include "sandbox/record.h"
#include "tenant/allowance.h"

namespace space {

// What `count` sandboxes of this machine take.
Share share_of(const Machine& machine, std::uint64_t count = 1);
// What a sandbox takes more on another machine.
Share growth(const Machine& from, const Machine& to);
// What a directory of files takes, such as a template.
Share share_of_files(const std::string& directory);

// Of the root's tenant. Disks count at their full sizes, checkpoints at that of their memory, and templates
// at what they store.
Share share_taken(const Root& root);
// The allowance, with that share as its member "taken".
Json describe_allowance(const Root& root);

// Throws Exit::denied if the root's tenant may not have that much more. The result keeps the tenant's other
// commands from asking, so hold it until what was asked for is recorded.
std::optional<TransientLock> admit(const Root& root, const Share& more);

}  // namespace space
