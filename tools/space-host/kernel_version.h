// What the host kernel's version says, as pure functions of uname(2).
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "space-host/finding.h"

namespace space {

struct KernelVersion {
  unsigned major = 0;
  unsigned minor = 0;
  unsigned patch = 0;
  std::optional<unsigned> candidate;  // the N of "rcN"
  bool vendor = false;                // it has a suffix, so someone may have patched it
};

// `release` and `build` are uname's -r and -v. Debian's release has ".0" for every patch level, and its build
// has the real one.
std::optional<KernelVersion> parse_kernel_version(std::string_view release, std::string_view build);

Finding judge_kernel_age(std::string_view release, std::string_view build);

// CVE-2026-99999: a guest-to-host flaw in the IPv4 checksum path behind a tap.
Finding judge_tap_checksum_fix(std::string_view release, std::string_view build);

}  // namespace space
