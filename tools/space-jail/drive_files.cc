#include "space-jail/drive_files.h"

#include <unistd.h>

#include "btrfs/subvolume.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "sandbox/drives.h"

namespace space {

void add_module_drive(const Root& root, const Artifact& drive, const std::string& live_dir) {
  const std::string shared = artifact_clone_path(root, drive.digest);
  if (!exists(shared)) {
    make_directories(parent_of(shared));
    // It has no name until it is whole, so launches need not take turns.
    const Fd copy = open_file(parent_of(shared), O_WRONLY | O_TMPFILE);
    write_all(copy.get(), read_file(drive.path, kGiB));
    check(fsync(copy.get()), "sync", shared);
    if (linkat(AT_FDCWD, copy.proc_path().c_str(), AT_FDCWD, shared.c_str(), AT_SYMLINK_FOLLOW) < 0 &&
        errno != EEXIST)
      throw Error::from_errno("link", shared);
  }
  reflink(shared, cat(live_dir, '/', kModulesFile));
}

void hand_over_drives(const std::string& live_dir, const Machine& machine, uid_t uid) {
  check(chmod(live_dir.c_str(), 0755), "open up", live_dir);
  for (const Drive& drive : drives_of(machine)) {
    const std::string path = cat(live_dir, '/', drive.file);
    if (drive.file == kImagesFile && !exists(path))
      check(ftruncate(open_file(path, O_WRONLY | O_CREAT).get(), kImagesBytes), "enlarge", path);
    if (!drive.is_writable()) {
      if (exists(path)) check(chmod(path.c_str(), 0444), "protect", path);
      continue;
    }
    // The caches of a base snapshot are blank.
    const Fd file = open_file(path, O_WRONLY | O_NOFOLLOW | (drive.file == kDiskFile ? 0 : O_CREAT));
    check(fchown(file.get(), uid, uid), "hand over", path);
    check(fchmod(file.get(), 0600), "protect", path);
    const auto size = static_cast<off_t>(drive.bytes);
    if (lseek(file.get(), 0, SEEK_END) < size) check(ftruncate(file.get(), size), "enlarge", path);
  }
}

}  // namespace space
