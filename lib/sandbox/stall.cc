#include "sandbox/stall.h"

#include <algorithm>

#include "common/file.h"
#include "common/text.h"

namespace space {

bool is_stalled(const ProcessId& process) {
  // The state follows the name, which may hold anything. A debugger's stop is 't', and is left alone.
  const auto stat = read_if_exists(cat("/proc/", process.pid, "/stat"));
  return stat && stat->substr(stat->rfind(')')).starts_with(") T") && process.alive();
}

bool is_stalled(const Gateway& gateway) {
  return std::ranges::any_of(gateway.processes, [](const ProcessId& process) { return is_stalled(process); });
}

}  // namespace space
