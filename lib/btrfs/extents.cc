#include "btrfs/extents.h"

#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "btrfs/mount.h"
#include "common/error.h"
#include "common/file.h"
#include "common/units.h"

namespace space {
namespace {

struct Piece {
  ByteRange in_file;
  std::uint64_t extent;  // its address
  std::uint64_t extent_bytes;
  std::uint64_t offset;  // in the extent
};

struct stat examine(const Fd& file) {
  struct stat status{};
  check(fstat(file.get(), &status), "examine a file");
  return status;
}

// From the file system's own tree. FIEMAP does not say how large an extent is, and is slow on clones.
std::vector<Piece> pieces_of(const Fd& file) {
  const ino_t inode = examine(file).st_ino;
  std::vector<Piece> pieces;
  btrfs_ioctl_search_args search{};
  search.key = {.min_objectid = inode,
                .max_objectid = inode,
                .max_offset = UINT64_MAX,
                .max_transid = UINT64_MAX,
                .min_type = BTRFS_EXTENT_DATA_KEY,
                .max_type = BTRFS_EXTENT_DATA_KEY};
  for (;;) {
    search.key.nr_items = UINT32_MAX;
    check(ioctl(file.get(), BTRFS_IOC_TREE_SEARCH, &search), "list a file's extents");
    if (search.key.nr_items == 0) return pieces;
    for (std::size_t at = 0, left = search.key.nr_items; left > 0; --left) {
      btrfs_ioctl_search_header header{};
      btrfs_file_extent_item item{};
      std::memcpy(&header, &search.buf[at], sizeof header);
      at += sizeof header;
      std::memcpy(&item, &search.buf[at], std::min<std::size_t>(sizeof item, header.len));
      at += header.len;
      search.key.min_offset = header.offset + 1;
      if (item.type == BTRFS_FILE_EXTENT_INLINE || item.disk_bytenr == 0) continue;
      pieces.push_back({{header.offset, header.offset + item.num_bytes},
                        item.disk_bytenr,
                        item.disk_num_bytes,
                        item.offset});
    }
  }
}

void write_anew(const Fd& file, ByteRange range) {
  std::string bytes;
  for (; range.begin < range.end; range.begin += bytes.size()) {
    bytes.resize(std::min(range.size(), kMiB));
    const auto offset = static_cast<off_t>(range.begin);
    if (pread(file.get(), bytes.data(), bytes.size(), offset) != std::ssize(bytes))
      throw Error::from_errno("read a file", {});
    check(lseek(file.get(), offset, SEEK_SET), "seek");
    write_all(file.get(), bytes);
  }
}

// Returns how much each extent has lost. Only a range with data is punched, since each costs a transaction.
std::map<std::uint64_t, std::uint64_t> punch(const Fd& file, const std::vector<ByteRange>& ranges) {
  const std::vector<Piece> pieces = pieces_of(file);
  std::map<std::uint64_t, std::uint64_t> losses;
  for (const ByteRange& range : ranges) {
    auto piece =
        std::ranges::upper_bound(pieces, range.begin, {}, [](const Piece& each) { return each.in_file.end; });
    const auto first = piece;
    for (; piece != pieces.end() && piece->in_file.begin < range.end; ++piece) {
      losses[piece->extent] +=
          std::min(piece->in_file.end, range.end) - std::max(piece->in_file.begin, range.begin);
    }
    if (piece == first) continue;
    check(fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(range.begin),
                    static_cast<off_t>(range.size())),
          "punch a hole");
  }
  return losses;
}

}  // namespace

FileExtents extents_of(const std::string& path) {
  const Fd file = open_if_exists(path, O_RDONLY | O_NOFOLLOW);
  if (!file) return {};
  // btrfs counts among a file's blocks those that it has yet to find a place for.
  FileExtents extents{.unwritten_bytes = static_cast<std::uint64_t>(examine(file).st_blocks) * 512};
  for (const Piece& piece : pieces_of(file)) {
    extents.sizes[piece.extent] = piece.extent_bytes;
    extents.unwritten_bytes -= std::min(extents.unwritten_bytes, piece.in_file.size());
  }
  return extents;
}

std::vector<ByteRange> unshared_ranges(const Fd& one, const Fd& other) {
  if (!on_btrfs(one.proc_path()) || !on_btrfs(other.proc_path())) return {{0, UINT64_MAX}};
  // From each offset on, what each file has there: an extent, and how far the file is shifted against it.
  using Place = std::pair<std::uint64_t, std::uint64_t>;
  std::map<std::uint64_t, std::array<std::optional<Place>, 2>> turns;
  for (std::size_t side = 0; const Fd* file : {&one, &other}) {
    for (const Piece& piece : pieces_of(*file)) {
      turns[piece.in_file.begin].at(side) = Place(piece.extent, piece.in_file.begin - piece.offset);
      turns[piece.in_file.end].at(side) = Place();
    }
    ++side;
  }
  // A small file is kept in no extent, and a shorter one may end within a block that it shares.
  constexpr std::uint64_t kBlock = 4096;
  const auto [shorter, longer] = std::minmax({examine(one).st_size, examine(other).st_size});
  const std::uint64_t end = shorter == longer ? UINT64_MAX : shorter / kBlock * kBlock;
  std::vector<ByteRange> ranges{{0, std::min(kBlock, end)}};
  const auto add = [&](std::uint64_t from, std::uint64_t to) {
    if (from > ranges.back().end) ranges.push_back({from, to});
    ranges.back().end = std::max(ranges.back().end, to);
  };
  std::array<Place, 2> now{};
  std::uint64_t since = 0;
  for (const auto& [offset, places] : turns) {
    if (now[0] != now[1] && since < end) add(since, offset);
    now = {places[0].value_or(now[0]), places[1].value_or(now[1])};
    since = offset;
  }
  if (shorter != longer) add(end, UINT64_MAX);
  return ranges;
}

void punch_holes(const Fd& file, const std::vector<ByteRange>& ranges) {
  if (ranges.empty()) return;
  // Until then, what has just been written is in no extent.
  check(fsync(file.get()), "sync a file");
  const auto losses = punch(file, ranges);
  const std::vector<Piece> pieces = pieces_of(file);
  std::map<std::uint64_t, std::uint64_t> kept;
  for (const Piece& piece : pieces) kept[piece.extent] += piece.in_file.size();
  for (const Piece& piece : pieces) {
    // No more is written than was freed, and a small loss is not worth the sharing that this ends.
    const auto loss = losses.find(piece.extent);
    if (loss != losses.end() && loss->second >= std::max(kept[piece.extent], 256 * kKiB))
      write_anew(file, piece.in_file);
  }
}

}  // namespace space
