// What space-net's rules and the gateway agree on, inside a sandbox's namespace.
#pragma once

#include <netinet/in.h>

#include <array>
#include <cstdint>

namespace space {

// The gateway's sockets are bound to loopback, which no packet from the guest can be addressed to.
// TPROXY is thus the only way in, and a flushed rule set leaves none.
constexpr std::uint32_t kDivertAddress = INADDR_LOOPBACK;
constexpr std::uint16_t kDivertPort = 1;  // all TCP, and UDP other than DNS
constexpr std::uint16_t kDnsPort = 53;

// The netdev table, and its named counters: one for each kind of frame that is dropped.
constexpr const char* kRuleTable = "space";
constexpr const char* kVlanCounter = "vlan";
constexpr const char* kProtocolCounter = "protocol";
constexpr const char* kSpoofedCounter = "spoofed";
inline constexpr std::array kDropCounters = {kVlanCounter, kProtocolCounter, kSpoofedCounter};

// NFLOG groups that wake the gateway's monitor, once a second at most, so that it never polls: after a
// dropped frame, and while TCP carries data.
constexpr std::uint16_t kDropLogGroup = 1;
constexpr std::uint16_t kTrafficLogGroup = 2;

}  // namespace space
