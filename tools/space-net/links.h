// Interfaces, addresses and routes of the caller's network namespace.
#pragma once

#include <cstdint>

#include "common/fd.h"

namespace space {

constexpr std::uint32_t kLoopbackIndex = 1;

// Overrides what a new namespace inherits from the host. It must precede the interfaces.
void set_namespace_sysctls();

// Each makes the sandbox's end of the link, still down, and returns its index.
std::uint32_t make_tap();
std::uint32_t make_veth_to(const Fd& peer_netns);

void bring_up_gateway_end(std::uint32_t index);

// These two are for a peer's namespace.
void bring_up_guest_end();
bool has_guest_end();

// At once, both ends. The kernel would take its time over a namespace that nobody holds.
void remove_veth();

}  // namespace space
