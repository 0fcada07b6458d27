#pragma once

#include "common/root.h"

namespace space {

// Makes sure that the root's `store` directory is on btrfs. Where the root itself is not, that is a sparse
// file on a loop device, which is made on first use and mounted again after a reboot.
void mount_pool(const Root& root);

}  // namespace space
