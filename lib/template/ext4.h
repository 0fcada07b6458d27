// Root images: ext4 without a partition table, as small as their files allow. A guest grows its own at boot.
#pragma once

#include <string>

namespace space {

void make_ext4(const std::string& tree, const std::string& image);

// Keeps holes, and makes more of blocks of zeros. Throws Exit::usage if the image is cut short.
void copy_ext4(const std::string& source, const std::string& name, const std::string& image);

}  // namespace space
