#include "template/tree_survey.h"

#include <unistd.h>

#include <set>

#include "common/error.h"
#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"

namespace space {
namespace {

constexpr std::uint64_t kBlock = 4096;

std::uint64_t whole_blocks(std::uint64_t bytes) { return (bytes + kBlock - 1) / kBlock * kBlock; }

// Few blocks may mean holes, or a file system that compresses; only the first saves room in the image.
std::uint64_t data_bytes(const std::string& path, const struct stat& status) {
  if (!S_ISREG(status.st_mode) || status.st_blocks * 512 >= status.st_size)
    return whole_blocks(status.st_size);
  const Fd file = open_file(path, O_RDONLY | O_NOFOLLOW);
  std::uint64_t bytes = 0;
  for (off_t start = 0, end = 0; (start = lseek(file.get(), end, SEEK_DATA)) >= 0;) {
    end = check(lseek(file.get(), start, SEEK_HOLE), "read", path);
    bytes += whole_blocks(end - start);
  }
  return bytes;
}

class Surveyor {
 public:
  TreeSurvey run(const std::string& top) {
    for (std::vector<std::string> pending = {top}; !pending.empty();) {
      const std::string directory = std::move(pending.back());
      pending.pop_back();
      std::uint64_t entry_bytes = 1;
      for (const std::string& name : list_directory(directory)) {
        entry_bytes += 2 * (name.size() + 12);  // an indexed directory's blocks may be half empty
        std::string path = cat(directory, '/', name);
        if (S_ISDIR(count(path).st_mode)) pending.push_back(std::move(path));
      }
      survey_.bytes += whole_blocks(entry_bytes);
    }
    survey_.fingerprint = hash_.finish();
    return survey_;
  }

 private:
  struct stat count(const std::string& path) {
    struct stat status{};
    check(lstat(path.c_str(), &status), "examine", path);
    if (is_mount_point(path)) throw Error(Exit::usage, path, "a file system is mounted here", "unmount it");
    hash_.add(cat(path, '\0', status.st_ino, ' ', status.st_size, ' ', status.st_ctim.tv_sec, '.',
                  status.st_ctim.tv_nsec, '\n'));
    if (status.st_nlink > 1 && !linked_.emplace(status.st_dev, status.st_ino).second) return status;
    ++survey_.inodes;
    if (!S_ISDIR(status.st_mode)) survey_.bytes += data_bytes(path, status);
    return status;
  }

  TreeSurvey survey_;
  Sha256 hash_;
  std::set<std::pair<dev_t, ino_t>> linked_;
};

}  // namespace

TreeSurvey survey_tree(const std::string& directory) { return Surveyor().run(directory); }

}  // namespace space
