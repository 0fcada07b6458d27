// The limits that several parts of the front share. docs/gateway.md states the same numbers.
#pragma once

#include <chrono>
#include <cstddef>
#include <string_view>

#include "http1/bounds.h"
#include "http1/buffer.h"

namespace space::front {

inline constexpr std::size_t kMaxConnections = 1024;
inline constexpr std::size_t kMaxRequests = 1024;  // in flight, over all connections
inline constexpr std::size_t kMaxStreams = 128;    // on one HTTP/2 connection
inline constexpr std::size_t kMaxLookups = 512;    // in flight over UDP
inline constexpr std::size_t kMaxClientHelloBytes = 64 * 1024;
static_assert(kWindowBytes > kMaxClientHelloBytes);

// For each of: the guest's first bytes, its TLS handshake, a request's head, and reaching an origin.
inline constexpr std::chrono::seconds kHandshakeTime{60};
// Between requests. A request in flight, a WebSocket and an opaque connection may be silent for ever.
inline constexpr std::chrono::minutes kGuestIdleTime{10};
inline constexpr std::chrono::seconds kOriginIdleTime{30};

// The limits above multiply to more than the gateway's cgroup has. While all buffers together exceed this,
// a connection or stream whose reader is a window behind is cut.
inline constexpr std::size_t kBufferBudgetBytes = 256 * 1024 * 1024;
inline bool buffers_over_budget() { return Buffer::total_bytes() > kBufferBudgetBytes; }
inline constexpr std::string_view kOverBudget = "too much data waits for slow readers";

}  // namespace space::front
