#pragma once

#include <cstdint>
#include <string>

namespace space {

struct TreeSurvey {
  std::uint64_t inodes = 0;
  std::uint64_t bytes = 0;  // in whole blocks, without holes, and once for each set of hard links
  // Changes whenever anything in the tree does. It is taken from metadata, so no file is read.
  std::string fingerprint;
};

// Throws Exit::usage if something is mounted inside: a copy of /proc or /dev is never what was meant.
TreeSurvey survey_tree(const std::string& directory);

}  // namespace space
