// What files really take on btrfs.
//
// A file is made of pieces of extents, which clones share. An extent of up to 128 MiB stays whole for as long
// as any file has any piece of it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/byte_range.h"
#include "common/fd.h"

namespace space {

struct FileExtents {
  std::map<std::uint64_t, std::uint64_t> sizes;  // of each extent that it has a piece of, by address
  std::uint64_t unwritten_bytes = 0;             // still on their way to the disk
};

// A missing file has none.
FileExtents extents_of(const std::string& path);

// Where two files of one file system may differ, in order: wherever they do not share their storage. On
// anything but btrfs, that is everywhere. The file system must have been synced: after a mere fsync, its tree
// may still name the extents that a write has replaced.
std::vector<ByteRange> unshared_ranges(const Fd& one, const Fd& other);

// Turns ranges, which are in order, into holes. Where that leaves little of an extent, the rest is written
// anew so that the extent can go. The caller syncs.
void punch_holes(const Fd& file, const std::vector<ByteRange>& ranges);

}  // namespace space
