#pragma once

#include "root/root.h"

namespace space {

bool on_btrfs(const std::string& path);

// Makes sure that the root's `store` directory is on btrfs. Where the root itself is not, that is a sparse
// file on a loop device, which is made on first use and mounted again after a reboot.
void mount_volume(const Root& root);

// btrfs turns read-only when it cannot write its metadata, and stays so until it is mounted afresh.
bool volume_is_read_only(const Root& root);
// Throws Exit::unsupported then, with the way out.
void require_writable_volume(const Root& root);

}  // namespace space
