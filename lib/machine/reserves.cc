#include "machine/reserves.h"

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

std::uint64_t available_memory() {
  const std::string text = read_file("/proc/meminfo");
  constexpr std::string_view kKey = "MemAvailable:";
  const std::size_t start = text.find(kKey) + kKey.size();
  return parse_size(std::string_view(text).substr(start, text.find('\n', start) - start), "/proc/meminfo");
}

void require(const Root& root, const char* setting, const char* fallback, std::string_view resource,
             std::uint64_t available, std::uint64_t needed) {
  const std::uint64_t reserve = parse_size(root.setting(setting).value_or(fallback), setting);
  if (available >= needed + reserve) return;
  throw Error(Exit::unsupported, cat("not enough ", resource),
              cat(format_size(available), " is free, ",
                  needed > 0 ? cat("the guest needs ", format_size(needed), ", ") : "", "and the host keeps ",
                  format_size(reserve)),
              cat("remove sandboxes, or lower ", setting));
}

}  // namespace

void check_reserves(const Root& root, const Store& store, const Machine& machine) {
  require(root, "SPACE_RESERVE_MEMORY", "256M", "memory", available_memory(), machine.memory_bytes);
  check_disk_reserve(root, store);
}

void check_disk_reserve(const Root& root, const Store& store) {
  require(root, "SPACE_RESERVE_DISK", "1G", "disk space", store.free_bytes(), 0);
}

}  // namespace space
