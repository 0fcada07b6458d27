#include "btrfs/subvolume.h"

#include <btrfsutil.h>
#include <linux/fs.h>
#include <sys/ioctl.h>

#include <algorithm>

#include "common/error.h"
#include "common/file.h"

namespace space {
namespace {

void check_btrfs(btrfs_util_error result, std::string_view operation, const std::string& path) {
  if (result != BTRFS_UTIL_OK) throw Error::from_errno(operation, path);
}

std::chrono::nanoseconds since_epoch(const timespec& time) {
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

void create_subvolume(const std::string& path) {
  check_btrfs(btrfs_util_create_subvolume(path.c_str(), 0, nullptr, nullptr), "make the subvolume", path);
}

void snapshot_subvolume(const std::string& source, const std::string& destination, Access access) {
  const int flags = access == Access::read_only ? BTRFS_UTIL_CREATE_SNAPSHOT_READ_ONLY : 0;
  check_btrfs(btrfs_util_create_snapshot(source.c_str(), destination.c_str(), flags, nullptr, nullptr),
              "snapshot", source);
}

void delete_subvolume(const std::string& path) {
  const btrfs_util_error result = btrfs_util_delete_subvolume(path.c_str(), 0);
  if (result != BTRFS_UTIL_OK && errno != ENOENT) throw Error::from_errno("delete the subvolume", path);
}

bool subvolume_is_untouched(const std::string& path) {
  bool read_only = false;
  struct btrfs_util_subvolume_info info{};
  check_btrfs(btrfs_util_get_subvolume_read_only(path.c_str(), &read_only), "examine", path);
  check_btrfs(btrfs_util_subvolume_info(path.c_str(), 0, &info), "examine", path);
  // The transactions of the last change to an inode, and of the subvolume's creation.
  if (!read_only || info.ctransid > info.otransid) return false;
  // A write that is still in the page cache is in no transaction yet. The two times may be a clock tick
  // apart.
  return std::ranges::all_of(list_directory(path), [&](const std::string& name) {
    return since_epoch(status_of(path + '/' + name).value().st_ctim) <= since_epoch(info.otime) + 10ms;
  });
}

void reflink(const Fd& source, const std::string& destination) {
  remove_file(destination);
  const Fd to = open_file(destination, O_WRONLY | O_CREAT | O_EXCL);
  check(ioctl(to.get(), FICLONE, source.get()), "clone", destination);
}

void reflink_into(const Fd& source, const std::string& destination, std::uint64_t offset) {
  const file_clone_range whole{.src_fd = source.get(), .dest_offset = offset};
  check(ioctl(open_file(destination, O_WRONLY | O_NOFOLLOW).get(), FICLONERANGE, &whole), "clone",
        destination);
}

void reflink(const std::string& source, const std::string& destination) {
  reflink(open_file(source, O_RDONLY | O_NOFOLLOW), destination);
}

}  // namespace space
