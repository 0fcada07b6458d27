// An image is a directory of files with fixed names. It travels as what differs from its parent image.
//
// Each 4 KiB block that differs goes as zeros, as a copy of an earlier block of the same image, or as data.
// Copies matter because whatever a guest has read or written lately is in its page cache as well as on its
// disk, further apart than any compressor looks. Blocks are compared by content, unless the two files share
// their storage, so it does not matter how the two directories came to be.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "stream/frames.h"

namespace space {

// In the order in which they travel. A stream refers to a file by its place here, and never gives a path.
constexpr auto kImageFiles = std::to_array<std::string_view>(
    {"disk.img", "memory", "vmstate", "manifest.json", "template.json", "modules.img", "cache0.img",
     "cache1.img", "cache2.img", "cache3.img", "cache4.img", "cache5.img", "cache6.img", "cache7.img"});

// File names with their sizes.
using ImageSizes = std::map<std::string, std::uint64_t, std::less<>>;

void write_image(FrameWriter& out, const std::string& directory, const std::optional<std::string>& parent);

// Turns `directory`, which is empty or a copy of the parent, into the image. The image may have only the
// files in `largest`, at no more than those sizes. `check_room` is called before every 64 MiB of writing.
ImageSizes read_image(FrameReader& in, const std::string& directory, const ImageSizes& largest,
                      const std::function<void()>& check_room);

}  // namespace space
