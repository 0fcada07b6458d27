// What the host keeps for itself: the settings SPACE_RESERVE_MEMORY and SPACE_RESERVE_DISK.
#pragma once

#include "sandbox/record.h"
#include "storage/store.h"

namespace space {

// Throws Exit::unsupported unless the host stays above its reserves even if this guest uses all its memory.
void check_reserves(const Root& root, const Store& store, const Machine& machine);
// For a VM whose memory has been counted already.
void check_disk_reserve(const Root& root, const Store& store);

}  // namespace space
