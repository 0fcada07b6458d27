#pragma once

#include <string>

#include "common/json.h"

namespace space::runtime {

struct SeccompFilter {
  std::string code;  // BPF; empty if there is no profile
  unsigned flags = 0;

  // Of an OCI `linux.seccomp`. It is compiled here, so that the agent needs no library for it.
  static SeccompFilter of(const Json& profile);
};

}  // namespace space::runtime
