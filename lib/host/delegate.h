#pragma once

#include <string>
#include <vector>

namespace space {

// Has another of our tools do slow, rare work whose libraries the caller should not carry. Its progress and
// warnings are passed on; its failure becomes the caller's, with the same exit code.
void delegate(const std::string& tool, const std::vector<std::string>& arguments);

}  // namespace space
