#include "sandbox/drives.h"

#include "common/text.h"

namespace space {

std::string cache_file(std::size_t slot) { return cat("cache", slot, ".img"); }

std::vector<Drive> drives_of(const Machine& machine) {
  std::vector<Drive> drives{{"root", kDiskFile, machine.disk_bytes}, {"modules", kModulesFile}};
  if (machine.image_drive) drives.push_back({"images", kImagesFile});
  for (unsigned slot = 0; slot < machine.caches; ++slot)
    drives.push_back({cat("cache", slot), cache_file(slot), machine.cache_bytes});
  return drives;
}

std::uint64_t capacity_of(const Machine& machine) {
  return machine.disk_bytes + machine.caches * machine.cache_bytes;
}

}  // namespace space
