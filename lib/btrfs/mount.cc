#include "btrfs/mount.h"

#include <linux/loop.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "common/units.h"
#include "os/process.h"

namespace space {
namespace {

struct LoopDevice {
  std::string path;
  Fd fd;  // the device detaches itself once it is neither open nor mounted
};

std::uint64_t image_size(const Root& root) {
  if (const auto setting = root.setting("SPACE_POOL_SIZE")) return parse_size(*setting, "SPACE_POOL_SIZE");
  struct statfs status{};
  check(statfs(root.path().c_str(), &status), "examine", root.path());
  return std::min(status.f_blocks * status.f_bsize, 4096 * kGiB) / kMiB * kMiB;
}

void make_image(const std::string& image, std::uint64_t size) {
  progress(cat("making a sparse btrfs volume in ", image));
  const std::string aside = image + ".new";
  check(ftruncate(open_file(aside, O_WRONLY | O_CREAT | O_TRUNC).get(), static_cast<off_t>(size)), "size",
        aside);
  output_of({.argv = {"mkfs.btrfs", "--quiet", "--metadata", "single", "--label", "space", aside}});
  check(rename(aside.c_str(), image.c_str()), "rename", aside);
  sync_path(parent_of(image));
}

// The image may still be mounted in another mount namespace, and two devices over it would destroy it.
std::optional<LoopDevice> find_loop_device(const std::string& image) {
  const struct stat wanted = status_of(real_path(image)).value();
  for (const std::string& name : list_directory("/sys/block")) {
    if (!name.starts_with("loop") || !exists(cat("/sys/block/", name, "/loop"))) continue;
    LoopDevice device{"/dev/" + name, open_if_exists("/dev/" + name, O_RDONLY)};
    loop_info64 info{};
    if (device.fd && ioctl(device.fd.get(), LOOP_GET_STATUS64, &info) == 0 &&
        info.lo_device == wanted.st_dev && info.lo_inode == wanted.st_ino) {
      return device;
    }
  }
  return std::nullopt;
}

LoopDevice attach_loop_device(const std::string& image) {
  const Fd control = open_if_exists("/dev/loop-control", O_RDWR);
  if (!control) throw Error(Exit::unsupported, "/dev/loop-control", "missing", "put SPACE_ROOT on btrfs");
  const Fd file = open_file(image, O_RDWR);
  loop_config config{.fd = static_cast<unsigned>(file.get()), .block_size = 4096};
  // Direct I/O, or every page would be cached twice.
  config.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO;
  for (;;) {
    const std::string path =
        cat("/dev/loop", check(ioctl(control.get(), LOOP_CTL_GET_FREE), "find a loop device"));
    Fd device = open_file(path, O_RDWR);
    if (ioctl(device.get(), LOOP_CONFIGURE, &config) == 0) return {path, std::move(device)};
    if (errno != EBUSY) throw Error::from_errno("attach a loop device", image);
  }
}

}  // namespace

bool on_btrfs(const std::string& path) {
  struct statfs status{};
  return statfs(path.c_str(), &status) == 0 && status.f_type == BTRFS_SUPER_MAGIC;
}

void mount_volume(const Root& root) {
  const std::string volume = root.path("store");
  const std::string image = root.path("pool.img");
  const auto ready = [&] { return on_btrfs(volume) && (is_mount_point(volume) || !exists(image)); };
  if (ready()) return;
  const Fd lock = lock_file(root.path("mount.lock"), root.wait_for(root.path()));
  make_directories(volume);
  if (ready()) return;

  if (!exists(image)) make_image(image, image_size(root));
  auto device = find_loop_device(image);
  if (!device) device = attach_loop_device(image);
  // Discard hands the space of what is deleted back to the file system underneath.
  if (mount(device->path.c_str(), volume.c_str(), "btrfs", MS_NOATIME | MS_NOSUID, "discard=async") < 0) {
    if (errno == ENODEV) throw Error(Exit::unsupported, image, "this kernel has no btrfs");
    throw Error::from_errno("mount", image);
  }
  check(chmod(volume.c_str(), 0700), "restrict", volume);
}

bool volume_is_read_only(const Root& root) {
  struct statvfs status{};
  return statvfs(root.path("store").c_str(), &status) == 0 && (status.f_flag & ST_RDONLY) != 0;
}

void require_writable_volume(const Root& root) {
  if (!volume_is_read_only(root)) return;
  throw Error(Exit::unsupported, root.path("store"),
              "has turned read-only: the disk under it is full, or failing",
              "make room, space stop what runs, space gc, then space-host down");
}

}  // namespace space
