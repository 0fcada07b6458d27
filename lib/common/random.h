#pragma once

#include <string>

namespace space {

// From the kernel's generator.
std::string random_bytes(std::size_t count);
// Sixteen hexadecimal digits, for the ids of sandboxes, snapshots and roots.
std::string random_id();
bool is_id(std::string_view text);

}  // namespace space
