#pragma once

#include <cstdint>

namespace space {

// What TPROXY has given to the gateway carries this mark, and only that is routed to a socket.
constexpr std::uint32_t kDivertedMark = 1;

// Loads the rule set into the caller's namespace, in one transaction. A rate of zero means no limit.
void install_rules(std::uint32_t tap_index, std::uint64_t bytes_per_second);

}  // namespace space
