#include "space-runtime/image.h"

#include <sys/mount.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cache/catalog.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/sha256.h"
#include "common/text.h"
#include "common/units.h"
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
  if (overlay.lower.size() > 1 && overlay.lower.front().ends_with("-init/diff")) {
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

// The lower layers alone, mounted nowhere. They go by the numbers of descriptors, so that any list fits.
Fd open_lower(const Overlay& overlay, const std::string& scratch) {
  const std::string point = scratch + "/lower";
  const std::string empty = scratch + "/empty";  // an overlay needs two layers
  std::vector<Fd> layers;
  std::vector<std::string> numbers;
  for (const std::string& path : {point, empty}) make_directories(path);
  for (const std::string& path : overlay.lower) layers.push_back(open_file(path, O_PATH));
  layers.push_back(open_file(empty, O_PATH));
  std::ranges::transform(layers, std::back_inserter(numbers),
                         [](const Fd& layer) { return cat(layer.get()); });
  check(chdir("/proc/self/fd"), "enter", "/proc/self/fd");
  const Rollback leave([] { check(chdir("/"), "enter", "/"); });
  check(mount("overlay", point.c_str(), "overlay", MS_RDONLY | MS_NODEV | MS_NOSUID,
              cat("lowerdir=", join(numbers, ":"), overlay.options).c_str()),
        "mount the image's layers", point);
  const Rollback detach([&] { umount2(point.c_str(), MNT_DETACH); });
  return open_file(point, O_PATH);
}

Fd open_converted(const Root& root, const Volume& volume, const std::string& key) {
  const auto cache = find_cache(root, volume, key);
  if (!cache) return {};
  utimensat(AT_FDCWD, cache_ref(root, key).c_str(), nullptr, 0);
  return open_if_exists(cat(volume.object_path(cache->object), '/', kCacheImageFile), O_RDONLY);
}

Fd convert_once(const Root& root, const std::string& key, const std::function<Fd()>& open_tree) {
  const Volume volume = Volume::open(root);
  if (Fd file = open_converted(root, volume, key)) return file;
  const auto lock = TransientLock::take(root.lock_path("recipe", key), {.object = "the container's image",
                                                                        .patience = kLongWork,
                                                                        .if_stopped = IfStopped::go_ahead,
                                                                        .quiet = true});
  if (Fd file = open_converted(root, volume, key)) return file;
  const Staging staging = volume.stage();
  const Fd tree = open_tree();
  make_ext4(cat("/proc/", getpid(), "/fd/", tree.get(), "/."), cat(staging.path(), '/', kCacheImageFile));
  publish_cache(root, volume, key, staging.path(), kCacheImageFile);
  Fd file = open_converted(root, volume, key);
  for (const Cache& cache : caches_past_the_limit(root, volume)) {
    if (cache.key != key) volume.remove_ref(cache_ref(root, cache.key));
  }
  if (!file) throw Error(Exit::conflict, key, "was removed as soon as it had been made");
  return file;
}

}  // namespace

Image Image::of(const Root& root, const std::string& rootfs, const std::string& scratch) {
  std::optional<Overlay> overlay = find_overlay(rootfs);
  if (overlay &&
      !std::ranges::all_of(overlay->own, [&](const std::string& layer) { return is_plain(layer, *overlay); }))
    overlay.reset();
  // Any other root is taken whole, and is known by the times of its files.
  const std::string key =
      "image-" + (overlay ? key_of(*overlay) : survey_tree(rootfs).fingerprint).substr(0, 32);
  return {key,
          convert_once(root, key,
                       [&] { return overlay ? open_lower(*overlay, scratch) : open_file(rootfs, O_PATH); }),
          overlay ? overlay->own : std::vector<std::string>()};
}

}  // namespace space::runtime
