#include "space-runtime/image.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "cache/catalog.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/sha256.h"
#include "common/text.h"
#include "common/units.h"
#include "os/process.h"
#include "template/ext4.h"
#include "template/tree_survey.h"

namespace space::runtime {
namespace {

namespace fs = std::filesystem;

struct Overlay {
  std::vector<std::string> lower;  // from the top down
  std::vector<std::string> own;    // from the bottom up
  std::string options;             // that say how to read the layers
};

// The options of the overlay whose top is `rootfs`, unless something is mounted inside it. A line of the
// table is "ID PARENT DEVICE ROOT POINT … - TYPE SOURCE OPTIONS".
std::string overlay_options(const std::string& rootfs) {
  struct statx status{};
  check(statx(AT_FDCWD, rootfs.c_str(), 0, STATX_MNT_ID, &status), "examine", rootfs);
  if (!is_mount_point(rootfs)) return {};
  const std::string table = read_file("/proc/self/mountinfo", 256 * kMiB);
  std::string options;
  for (const std::string_view line : split(trim(table), '\n')) {
    const auto words = split(line, ' ');
    if (parse_number(words.at(1)) == status.stx_mnt_id) return {};
    if (parse_number(words.at(0)) == status.stx_mnt_id && words.at(3) == "/" &&
        words.at(words.size() - 3) == "overlay")
      options = words.back();
  }
  return options;
}

std::optional<Overlay> find_overlay(const std::string& rootfs) {
  const std::string options = overlay_options(rootfs);
  if (options.find('\\') != std::string::npos) return std::nullopt;
  Overlay overlay;
  for (const std::string_view option : split(options, ',')) {
    const std::string_view value = option.substr(option.find('=') + 1);
    if (option.starts_with("lowerdir")) {
      for (const std::string_view layer : split(value, ':')) overlay.lower.emplace_back(layer);
    }
    if (option.starts_with("upperdir=")) overlay.own.emplace_back(value);
    if (option.starts_with("metacopy=") || option.starts_with("redirect_dir=") || option == "userxattr")
      overlay.options += cat(',', option);
  }
  // An engine shortens a long list by making it relative to the directory of all its layers.
  const fs::path home =
      fs::path(overlay.own.empty() || !overlay.own[0].starts_with('/') ? rootfs : overlay.own[0])
          .parent_path()
          .parent_path();
  for (auto* list : {&overlay.lower, &overlay.own}) {
    for (std::string& path : *list) {
      if (path.empty() || !fs::is_directory(home / path)) return std::nullopt;
      path = real_path(home / path);
    }
  }
  // Docker has a lower layer for each container, with its mount points.
  if (overlay.lower.size() > 1 && exists(overlay.lower.front() + "/.dockerenv") &&
      exists(overlay.lower.front() + "/dev/console")) {
    overlay.own.insert(overlay.own.begin(), overlay.lower.front());
    overlay.lower.erase(overlay.lower.begin());
  }
  return overlay.lower.empty() ? std::nullopt : std::optional(overlay);
}

// Whether a copy of its files, directories and links has all that the layer says.
bool is_plain(const std::string& layer, const Overlay& overlay) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(layer)) {
    if (!entry.is_symlink() && !entry.is_directory() && !entry.is_regular_file()) return false;
    std::array<char, 1024> buffer{};
    const ssize_t length = llistxattr(entry.path().c_str(), buffer.data(), buffer.size());
    if (length < 0) return false;
    for (const std::string_view name : split({buffer.data(), static_cast<std::size_t>(length)}, '\0')) {
      const auto hides = [&](const std::string& lower) {
        return fs::exists(fs::symlink_status(lower / entry.path().lexically_relative(layer)));
      };
      const bool is_idle = name.ends_with(".overlay.opaque")
                               ? std::ranges::none_of(overlay.lower, hides)
                               : name.empty() || name.ends_with(".overlay.origin") ||
                                     name.ends_with(".overlay.impure") || name == "security.selinux";
      if (!is_idle) return false;
    }
  }
  return true;
}

std::string key_of(const Overlay& overlay) {
  Sha256 hash;
  for (const std::string& layer : overlay.lower) {
    const struct stat status = status_of(layer).value();
    hash.add(cat(layer, '\0', status.st_ino, ' ', status.st_ctim.tv_sec, '.', status.st_ctim.tv_nsec, '\n'));
  }
  return hash.finish();
}

// Mounts the lower layers alone, where only this process and its children see them. They go by the numbers of
// descriptors, so that any list fits.
std::string mount_lower(const Overlay& overlay, const std::string& scratch) {
  check(unshare(CLONE_NEWNS), "make a mount namespace");
  check(mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr), "make a mount namespace");
  std::string point = scratch + "/lower";
  const std::string empty = scratch + "/empty";  // an overlay needs two layers
  for (const std::string& path : {point, empty}) make_directories(path);
  std::vector<Fd> layers;
  std::string options = "lowerdir=";
  for (const std::string& path : overlay.lower)
    options += cat(layers.emplace_back(open_file(path, O_PATH)).get(), ':');
  options += cat(layers.emplace_back(open_file(empty, O_PATH)).get(), overlay.options);
  check(chdir("/proc/self/fd"), "enter", "/proc/self/fd");
  check(mount("overlay", point.c_str(), "overlay", MS_RDONLY | MS_NODEV | MS_NOSUID, options.c_str()),
        "mount the image's layers");
  check(chdir("/"), "enter", "/");
  return point;
}

Fd open_converted(const Root& root, const Volume& volume, const std::string& key) {
  const auto cache = find_cache(root, volume, key);
  if (!cache) return {};
  utimensat(AT_FDCWD, cache_ref(root, key).c_str(), nullptr, 0);
  return open_if_exists(cat(volume.object_path(cache->object), '/', kCacheImageFile), O_RDONLY);
}

void convert(const Root& root, const std::string& key, const std::string& rootfs,
             const std::optional<Overlay>& overlay) {
  const Volume volume = Volume::open(root);
  const auto lock = TransientLock::take(root.lock_path("recipe", key), {.object = "the container's image",
                                                                        .patience = kLongWork,
                                                                        .if_stopped = IfStopped::go_ahead,
                                                                        .quiet = true});
  if (find_cache(root, volume, key)) return;
  const Staging scratch = volume.stage();
  const Staging result = volume.stage();
  const std::string tree = overlay ? mount_lower(*overlay, scratch.path()) : rootfs;
  const Rollback unmount([&] { umount2(cat(scratch.path(), "/lower").c_str(), MNT_DETACH); });
  make_ext4(tree, cat(result.path(), '/', kCacheImageFile));
  publish_cache(root, volume, key, result.path(), kCacheImageFile);
  for (const Cache& cache : caches_past_the_limit(root, volume)) {
    if (cache.key != key) volume.remove_ref(cache_ref(root, cache.key));
  }
}

// In a child. If `outlives_us`, it goes on when we are killed.
void run_apart(const std::function<void()>& work, bool outlives_us) {
  const Fd errors = memory_file();
  const pid_t child = check(fork(), "start a process");
  if (child > 0) {
    if (const int status = wait_for_child(child); status != 0)
      throw Error(exit_from(status), "cannot convert its image", read_file(errors.proc_path()));
    return;
  }
  // An engine waits for the end of each pipe that it has given us.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(errors.get(), fd);
  close_range(STDERR_FILENO + 1, ~0U, 0);
  if (!outlives_us) prctl(PR_SET_PDEATHSIG, SIGKILL);
  try {
    work();
  } catch (const std::exception& error) {
    _exit(write(STDERR_FILENO, error.what(), std::strlen(error.what())) < 0
              ? 1
              : static_cast<int>(exit_code_of(error)));
  }
  _exit(0);
}

}  // namespace

Image Image::of(const Root& root, const std::string& rootfs) {
  std::optional<Overlay> overlay = find_overlay(rootfs);
  if (overlay &&
      !std::ranges::all_of(overlay->own, [&](const std::string& layer) { return is_plain(layer, *overlay); }))
    overlay.reset();
  // Any other root is taken whole, and is known by the times of its files.
  const std::string key =
      "image-" + (overlay ? key_of(*overlay) : survey_tree(rootfs).fingerprint).substr(0, 32);
  const Volume volume = Volume::open(root);
  // The kubelet gives a create two minutes, and then tries again. A root that is taken whole goes with its
  // container.
  if (!find_cache(root, volume, key))
    run_apart([&] { convert(root, key, rootfs, overlay); }, overlay.has_value());
  Fd file = open_converted(root, volume, key);
  if (!file) throw Error(Exit::conflict, "the cache " + key, "was removed just now", "try again");
  return {key, std::move(file), overlay ? overlay->own : std::vector<std::string>()};
}

}  // namespace space::runtime
