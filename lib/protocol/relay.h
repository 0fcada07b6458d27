#pragma once

#include <functional>

#include "protocol/channel.h"

namespace space {

// Carries a TCP connection over a channel, until both of its directions have ended or either side is gone.
// The end of a direction travels as a message, because Firecracker's vsock has no half-close.
//
// `interrupt` is called whenever `interrupt_fd` is readable, and may throw to end the relay.
void relay(const Fd& tcp, Channel& channel, int interrupt_fd = -1,
           const std::function<void()>& interrupt = {});

}  // namespace space
