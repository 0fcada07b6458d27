// A container's root, as a file system that a guest can mount.
//
// A runtime is told no digest. But an engine's root is an overlay, whose lower directories are the image, and
// never change. So those are converted once, and kept as a cache.
#pragma once

#include <vector>

#include "common/fd.h"
#include "root/root.h"

namespace space::runtime {

struct Image {
  std::string key;  // equal keys mean equal files
  Fd file;          // ext4
  // What the engine has put on top for this container alone, from the bottom up.
  std::vector<std::string> layers;

  // Converts the root, unless that has been done.
  static Image of(const Root& root, const std::string& rootfs);
};

}  // namespace space::runtime
