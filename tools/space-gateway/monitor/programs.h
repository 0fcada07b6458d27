// The programs that a monitor starts when it needs them, which may be long after an upgrade has moved them.
#pragma once

#include <cstdint>
#include <string>

namespace space {

enum class Program : std::uint8_t { resolver, aws_secret, link };

// Keeps each one's file open from now on.
void hold_programs();

// The installed program, so that it has the latest fixes; if that has gone, the file that is held.
std::string path_of(Program program);

}  // namespace space
