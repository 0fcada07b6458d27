// What is bound into a container is taken hold of first, and mounted only after the change of root. So no
// link in an image can lead a mount out of that root.
#include "agent/container_mounts.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <filesystem>

#include "agent/boot.h"
#include "agent/container_trust.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

// OPEN_TREE_CLONE and MOVE_MOUNT_F_EMPTY_PATH, which glibc has only since 2.36.
constexpr unsigned kCloneTree = 1;
constexpr unsigned kFromDescriptor = 4;
constexpr int kMostLinks = 40;

constexpr std::pair<const char*, const char*> kLinks[] = {
    {"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"}, {"/dev/stdout", "/proc/self/fd/1"},
    {"/dev/stderr", "/proc/self/fd/2"}, {"/dev/core", "/proc/kcore"},      {"/dev/ptmx", "pts/ptmx"}};

struct Mount {
  std::string destination;
  std::string type;
  unsigned long flags = 0;
  std::string data;
  bool copies_up = false;
  Fd tree;  // for a bind mount
};

Fd hold_tree(const std::string& source) {
  return Fd(static_cast<int>(
      check(syscall(SYS_open_tree, AT_FDCWD, source.c_str(), kCloneTree | O_CLOEXEC), "bind", source)));
}

// As the kubelet would, it makes what is missing with the volume's own mode.
Fd hold_part(const std::string& volume, const std::string& sub_path) {
  const mode_t mode = status_of(volume).value().st_mode & ALLPERMS;
  Fd part = open_file(volume, O_PATH);
  std::string path;
  for (const std::string_view each : split(sub_path, '/')) {
    const std::string name(each);
    if (mkdirat(part.get(), name.c_str(), 0) == 0)
      check(fchmodat(part.get(), name.c_str(), mode, AT_SYMLINK_NOFOLLOW), "set the mode", sub_path);
    part = open_beneath(volume, (path += '/' + name).c_str());
    check(part.get(), "open the subPath", sub_path);
  }
  return hold_tree(part.proc_path());
}

Fd hold_source(const Json& mount) {
  if (mount.has("sub_path")) return hold_part(mount["source"].string(), mount["sub_path"].string());
  return mount.has("source") ? hold_tree(mount["source"].string()) : Fd();
}

std::vector<Mount> mounts_of(const std::string& bundle, const Json& config, bool has_terminal) {
  std::vector<Mount> mounts;
  for (const Json& each : config["mounts"].items()) {
    mounts.push_back({each["destination"].string(), each["type"].string(), each["flags"].natural(),
                      each["data"].string(), each["copies_up"].boolean(), hold_source(each)});
  }
  // Each device is a mount of its own, so that no other file system needs to allow any.
  for (const std::string& device : config["devices"].strings())
    mounts.push_back({.destination = device, .tree = hold_tree(device)});
  if (has_terminal) mounts.push_back({.destination = "/dev/console", .tree = hold_tree("/proc/self/fd/0")});
  mounts.push_back({.destination = kTrustMountPoint,
                    .flags = MS_RDONLY | MS_NODEV,
                    .tree = hold_tree(trust_directory(bundle))});
  return mounts;
}

// Like mkdir -p, but it makes what a dangling link leads to. Returns a path whose last component is no link.
std::string make_place(const std::string& path, bool is_directory, int links = 0) {
  if (links > kMostLinks) throw Error::from_errno("make the mount point", path, ELOOP);
  const auto status = status_of(path);
  if (status && S_ISLNK(status->st_mode)) {
    return make_place(std::filesystem::path(parent_of(path)) / read_link(path).value(), is_directory,
                      links + 1);
  }
  if (status) return path;
  make_place(parent_of(path), true, links);
  const int made = is_directory ? mkdir(path.c_str(), 0755) : mknod(path.c_str(), S_IFREG | 0644, 0);
  if (made < 0 && errno != EEXIST) throw Error::from_errno("make the mount point", path);
  return path;
}

void set_flags(const std::string& path, unsigned long flags) {
  check(mount(nullptr, path.c_str(), nullptr, MS_REMOUNT | MS_BIND | flags, nullptr), "remount", path);
}

// A mount that is to be read-only is writable until the mount points in it have been made.
std::string attach(const Mount& wanted) {
  struct stat source{.st_mode = S_IFDIR};
  if (wanted.tree) check(fstat(wanted.tree.get(), &source), "examine", wanted.destination);
  std::string place = make_place(wanted.destination, S_ISDIR(source.st_mode));
  if (wanted.tree) {
    check(syscall(SYS_move_mount, wanted.tree.get(), "", AT_FDCWD, place.c_str(), kFromDescriptor), "mount",
          wanted.destination);
    return place;
  }
  if (wanted.copies_up) check(chdir(place.c_str()), "enter", place);
  check(mount(wanted.type.c_str(), place.c_str(), wanted.type.c_str(), wanted.flags & ~MS_RDONLY,
              wanted.data.c_str()),
        cat("mount ", wanted.type), wanted.destination);
  if (wanted.copies_up) copy_tree(".", place);
  return place;
}

void mask(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) < 0) return;
  check(S_ISDIR(status.st_mode) ? mount("tmpfs", path.c_str(), "tmpfs", MS_RDONLY, nullptr)
                                : mount("/dev/null", path.c_str(), nullptr, MS_BIND, nullptr),
        "mask", path);
}

void protect(const std::string& path) {
  struct statvfs status{};
  if (statvfs(path.c_str(), &status) < 0) return;
  check(mount(path.c_str(), path.c_str(), nullptr, MS_BIND | MS_REC, nullptr), "protect", path);
  set_flags(path, MS_RDONLY | (status.f_flag & (MS_NOSUID | MS_NODEV | MS_NOEXEC)));
}

}  // namespace

void enter_container_root(const std::string& bundle, const Json& config, bool has_terminal) {
  const std::vector<Mount> mounts = mounts_of(bundle, config, has_terminal);
  check(unshare(CLONE_NEWNS), "make a mount namespace");
  check(chdir(cat(bundle, "/root").c_str()), "enter the root");
  check(syscall(SYS_pivot_root, ".", "."), "change the root");
  check(umount2(".", MNT_DETACH), "leave the guest's root");
  check(chdir("/"), "enter the root");

  std::map<std::string, unsigned long> last_flags{{"/", config["root"]["flags"].natural()}};
  for (const Mount& wanted : mounts) {
    const std::string place = attach(wanted);
    // What it covers can be reached no more.
    std::erase_if(last_flags, [&](const auto& each) { return (each.first + '/').starts_with(place + '/'); });
    if (wanted.tree ? wanted.flags != 0 : (wanted.flags & MS_RDONLY) != 0) last_flags[place] = wanted.flags;
  }
  for (const auto& [path, target] : kLinks) {
    if (symlink(target, path) < 0 && errno != EEXIST) throw Error::from_errno("make the link", path);
  }
  make_place(config["cwd"].string(), true);
  for (const auto& [place, flags] : last_flags) set_flags(place, flags);
  for (const std::string& path : config["readonly_paths"].strings()) protect(path);
  for (const std::string& path : config["masked_paths"].strings()) mask(path);
}

}  // namespace space::agent
