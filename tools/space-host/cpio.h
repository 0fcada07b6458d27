// The "newc" archives that Linux takes as an initramfs.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace space {

struct CpioMember {
  std::string path;
  mode_t mode = 0;  // with the type
  std::string content;
};

// The same members always give the same bytes: they belong to root and have no times.
std::string write_cpio(const std::vector<CpioMember>& members);

}  // namespace space
