// A VM's drives. Each is a file in its live subvolume, and so in every snapshot of that.
#pragma once

#include <string>
#include <vector>

#include "sandbox/record.h"

namespace space {

constexpr const char* kDiskFile = "disk.img";
// The modules of the kernel that the guest booted. A guest that the first release booted has none.
constexpr const char* kModulesFile = "modules.img";
// Sparse, and read-only to the guest. The host clones the image of each container into it while the VM runs,
// since Firecracker can add no drive by then.
constexpr const char* kImagesFile = "images.img";
constexpr std::uint64_t kImagesBytes = kLargestSize;
std::string cache_file(std::size_t slot);

struct Drive {
  std::string id;
  std::string file;
  std::uint64_t bytes = 0;  // that the guest may write

  bool is_writable() const { return bytes > 0; }
};

// In the order in which the guest finds them.
std::vector<Drive> drives_of(const Machine& machine);
// What the guest can store on all of them.
std::uint64_t capacity_of(const Machine& machine);

// Whether the file is a drive's, as opposed to one that only a snapshot has.
inline bool is_drive(std::string_view file) { return file.ends_with(".img"); }

}  // namespace space
