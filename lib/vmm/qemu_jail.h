// For QEMU, what Firecracker's jailer does for Firecracker. These run in the child, in this order.
#pragma once

#include <string>

#include "vmm/jail.h"

namespace space {

// Shows the jail the program, its libraries and its firmware, read-only.
void bind_qemu(const Jail& jail, const std::string& program);
// Makes the tmpfs the root, and gives up every privilege.
void enter_qemu_jail(const Jail& jail);

}  // namespace space
