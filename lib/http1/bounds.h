#pragma once

#include <cstddef>

namespace space {

inline constexpr std::size_t kMaxHeadBytes = 64 * 1024;
inline constexpr std::size_t kMaxHeadFields = 512;

// Every buffer stops being filled at this size, which is all the back-pressure there is.
inline constexpr std::size_t kWindowBytes = 128 * 1024;
static_assert(kWindowBytes > kMaxHeadBytes);

}  // namespace space
