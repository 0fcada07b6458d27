// What the host keeps for itself: the settings SPACE_RESERVE_MEMORY and SPACE_RESERVE_DISK.
#pragma once

#include "common/fd.h"
#include "sandbox/record.h"
#include "storage/store.h"

namespace space {

// Throws Exit::unsupported unless the host stays above its reserves even if this guest uses all its memory.
void check_reserves(const Root& root, const Store& store, const Machine& machine);
// For a VM whose memory has been counted already, and that is about to write `needed_bytes`.
void check_disk_reserve(const Root& root, const Store& store, std::uint64_t needed_bytes = 0);

// check_reserves() for a launch, which holds the result until its guest runs. Launches side by side would all
// see the same free memory, so each counts in full for the others, and one that fits only without them waits.
[[nodiscard]] Fd admit_launch(const Root& root, const Store& store, const Machine& machine);

}  // namespace space
