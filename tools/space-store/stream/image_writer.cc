#include <unistd.h>

#include <algorithm>
#include <unordered_map>

#include "btrfs/extents.h"
#include "common/file.h"
#include "common/text.h"
#include "stream/image.h"

namespace space {
namespace {

constexpr std::uint64_t kBlockBytes = 4 * kKiB;
constexpr std::uint64_t kWindowBytes = kMiB;
// About 40 MiB of index for 4 GiB of blocks. Past that, blocks go as data although a copy would do.
constexpr std::size_t kMostIndexed = 1U << 20U;
// A changed block is often a copy of an unchanged one, as when the guest has read a file. But to find those
// means to read them, so that is done only for this many times as much as has changed.
constexpr std::uint64_t kSearchFactor = 8;

// A missing file reads as zeros, and so does whatever lies past its end.
class BlockFile {
 public:
  BlockFile() = default;
  explicit BlockFile(std::string path) : path_(std::move(path)), file_(open_if_exists(path_, O_RDONLY)) {}

  bool exists() const { return static_cast<bool>(file_); }
  std::uint64_t size() const { return check(lseek(file_.get(), 0, SEEK_END), "measure", path_); }

  std::vector<ByteRange> changes_since(const BlockFile& before) const {
    return before.exists() ? unshared_ranges(file_, before.file_) : std::vector<ByteRange>{{0, UINT64_MAX}};
  }

  std::uint64_t next_data(std::uint64_t from) const {
    const off_t at = file_ ? lseek(file_.get(), static_cast<off_t>(from), SEEK_DATA) : -1;
    return !file_ || (at < 0 && errno == ENXIO) ? UINT64_MAX : check(at, "read", path_);
  }

  void read(std::uint64_t offset, std::span<char> into) const {
    while (file_ && !into.empty()) {
      const ssize_t count =
          check(pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset)), "read", path_);
      if (count == 0) break;
      offset += count;
      into = into.subspan(count);
    }
    std::ranges::fill(into, '\0');
  }

 private:
  std::string path_;
  Fd file_;
};

struct Place {
  std::uint64_t file = 0;
  std::uint64_t offset = 0;
};

// Neighbouring blocks that go the same way, and so in one frame.
struct Run {
  FrameType type = FrameType::zeros;
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  Place source;
};

bool is_zeros(std::string_view block) {
  static constexpr std::array<char, kBlockBytes> kZeros{};
  return block == std::string_view(kZeros.data(), block.size());
}

class ImageWriter {
 public:
  ImageWriter(FrameWriter& out, const std::string& directory) : out_(out) {
    for (const std::string_view name : kImageFiles) files_.emplace_back(cat(directory, '/', name));
  }

  void write(const std::optional<std::string>& parent) {
    Json sizes = Json::object();
    for (std::size_t file = 0; file < files_.size(); ++file) {
      if (files_[file].exists()) sizes.set(kImageFiles.at(file), files_[file].size());
    }
    out_.write_document(Json::object({{"files", sizes}}));
    if (parent) check(syncfs(open_file(*parent, O_RDONLY).get()), "sync the volume");
    std::map<std::size_t, Difference> differences;
    for (std::size_t file = 0; file < files_.size(); ++file) {
      if (!files_[file].exists()) continue;
      Difference& difference = differences[file];
      if (parent) difference.before = BlockFile(cat(*parent, '/', kImageFiles.at(file)));
      difference.ranges = files_[file].changes_since(difference.before);
      for (const ByteRange& range : difference.ranges) {
        if (range.end != UINT64_MAX) search_bytes_ += kSearchFactor * range.size();
      }
    }
    for (const auto& [file, difference] : differences) write_file(file, difference);
  }

 private:
  struct Difference {
    BlockFile before;
    std::vector<ByteRange> ranges;  // elsewhere the two are the same
  };

  void write_file(std::size_t file, const Difference& difference) {
    const BlockFile& before = difference.before;
    auto range = difference.ranges.begin();
    const BlockFile& now = files_[file];
    const std::uint64_t size = now.size();
    std::string ours;
    std::string theirs;
    for (std::uint64_t offset = 0; offset < size; offset += ours.size()) {
      offset = std::min(now.next_data(offset), before.next_data(offset)) / kBlockBytes * kBlockBytes;
      while (range != difference.ranges.end() && range->end <= offset) ++range;
      const ByteRange next = range != difference.ranges.end() ? *range : ByteRange{UINT64_MAX, UINT64_MAX};
      if (search_bytes_ == 0) offset = std::max(offset, next.begin);
      if (offset >= size) break;
      const bool may_differ = offset >= next.begin;
      ours.resize(std::min({kWindowBytes, size - offset, (may_differ ? next.end : next.begin) - offset}));
      now.read(offset, ours);
      theirs.resize(ours.size());
      if (may_differ) before.read(offset, theirs);
      if (!may_differ) search_bytes_ -= std::min<std::uint64_t>(search_bytes_, ours.size());
      for (std::size_t at = 0; at < ours.size(); at += kBlockBytes) {
        const std::string_view block = std::string_view(ours).substr(at, kBlockBytes);
        add_block({file, offset + at}, block,
                  may_differ && block != std::string_view(theirs).substr(at, kBlockBytes));
      }
      flush();
    }
    out_.write(FrameType::end_of_file, "");
  }

  void add_block(Place place, std::string_view block, bool changed) {
    if (is_zeros(block)) {
      if (changed) add_run({FrameType::zeros, place.offset, block.size()});
      return;
    }
    const std::size_t hash = std::hash<std::string_view>{}(block);
    const auto source = changed ? find(hash, block) : std::nullopt;
    if (source) return add_run({FrameType::copy, place.offset, block.size(), *source});
    if (changed) {
      add_run({FrameType::data, place.offset, block.size()});
      data_ += block;
    }
    // What has changed is the likelier to be in the page cache, so half of the index is kept for it.
    if (block.size() == kBlockBytes && index_.size() < (changed ? kMostIndexed : kMostIndexed / 2)) {
      index_.try_emplace(hash, place);
    }
  }

  // The guest chooses the content, and so could make hashes collide: only the bytes decide.
  std::optional<Place> find(std::size_t hash, std::string_view block) const {
    const auto found = index_.find(hash);
    if (found == index_.end()) return std::nullopt;
    std::array<char, kBlockBytes> candidate;
    files_[found->second.file].read(found->second.offset, candidate);
    if (block != std::string_view(candidate.data(), candidate.size())) return std::nullopt;
    return found->second;
  }

  void add_run(const Run& next) {
    const bool source_follows =
        next.source.file == run_.source.file && next.source.offset == run_.source.offset + run_.length;
    if (next.type == run_.type && next.offset == run_.offset + run_.length &&
        (next.type != FrameType::copy || source_follows)) {
      run_.length += next.length;
      return;
    }
    flush();
    run_ = next;
  }

  void flush() {
    if (run_.length == 0) return;
    std::string payload = encode_number(run_.offset) + encode_number(run_.length);
    if (run_.type == FrameType::copy) {
      payload += encode_number(run_.source.file) + encode_number(run_.source.offset);
    }
    out_.write(run_.type, payload += data_);
    data_.clear();
    run_ = {};
  }

  FrameWriter& out_;
  std::vector<BlockFile> files_;
  std::unordered_map<std::size_t, Place> index_;
  Run run_;
  std::string data_;
  std::uint64_t search_bytes_ = 0;
};

}  // namespace

void write_image(FrameWriter& out, const std::string& directory, const std::optional<std::string>& parent) {
  ImageWriter(out, directory).write(parent);
}

}  // namespace space
