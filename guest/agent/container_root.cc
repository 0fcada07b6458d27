#include "agent/container_root.h"

#include <linux/mount.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <ranges>

#include "agent/system_file.h"
#include "agent/trust.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr const char* kNote = "/space-loan.json";
constexpr std::string_view kBegin = "\n# The sandbox's gateway, while this container runs\n";
constexpr std::string_view kEnd = "# End of the sandbox's gateway\n";

// In place and with its times kept, so that it is the same file afterwards.
void rewrite(const std::string& path, const std::function<std::string(std::string)>& edit) {
  const struct stat before = status_of(path).value();
  const std::string old = read_system_file(path);
  const std::string text = edit(old);
  if (text == old) return;
  const Fd file = open_file(path, O_WRONLY | O_NOFOLLOW);
  write_all(file.get(), text);
  check(ftruncate(file.get(), static_cast<off_t>(text.size())), "truncate", path);
  const std::array times{before.st_atim, before.st_mtim};
  check(futimens(file.get(), times.data()), "set the times", path);
}

// What a change by the container alters, and a copy-up does not.
std::string fingerprint(const std::string& path) {
  struct stat status{};
  lstat(path.c_str(), &status);
  return cat(status.st_mode, ' ', status.st_uid, ' ', status.st_gid, ' ', status.st_mtim.tv_sec, ' ',
             status.st_mtim.tv_nsec, ' ', S_ISDIR(status.st_mode) ? 0 : status.st_size);
}

// Empty unless `root` is the top of an overlay.
std::string upper_directory(const std::string& root) {
  const dev_t device = status_of(root).value().st_dev;
  const std::string wanted = cat(' ', major(device), ':', minor(device), " / ", root, ' ');
  const std::string mounts = read_file("/proc/self/mountinfo");
  for (const std::string_view line : split(mounts, '\n')) {
    if (line.find(wanted) == std::string_view::npos) continue;
    for (const std::string_view option : split(line, ',')) {
      if (option.starts_with("upperdir=/")) return std::string(option.substr(option.find('/')));
    }
  }
  return {};
}

}  // namespace

Fd open_beneath(const std::string& directory, const char* path) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
  const Fd top = open_file(directory, O_PATH);
  for (;;) {
    Fd file(static_cast<int>(syscall(SYS_openat2, top.get(), path, &how, sizeof how)));
    if (file || errno != EAGAIN) return file;  // EAGAIN: something was mounted or renamed meanwhile
  }
}

std::string with_lent_ca(std::string bundle, std::string_view ca) {
  return cat(without_lent_ca(std::move(bundle)), kBegin, ca, kEnd);
}

std::string without_lent_ca(std::string bundle) {
  for (std::size_t begin = 0; (begin = bundle.find(kBegin, begin)) != std::string::npos;) {
    const std::size_t end = bundle.find(kEnd, begin);
    if (end == std::string::npos) break;
    bundle.erase(begin, end + kEnd.size() - begin);
  }
  return bundle;
}

ContainerRoot::ContainerRoot(const std::string& bundle)
    : ContainerRoot(bundle, Json::parse(read_file(bundle + "/config.json"), "config.json")) {}

ContainerRoot::ContainerRoot(std::string bundle, const Json& config) : bundle_(std::move(bundle)) {
  const std::string path = config["root"]["path"].string();
  path_ = real_path(path.starts_with('/') ? path : cat(bundle_, '/', path));
  for (const Json& mount : config["mounts"].items()) {
    if (mount["source"].string_or("").starts_with('/'))
      binds_[mount["destination"].string()] =
          mount["source"].string() + (mount.has("sub_path") ? '/' + mount["sub_path"].string() : "");
  }
}

Fd ContainerRoot::open(const char* path) const { return open_beneath(path_, path); }

std::string ContainerRoot::read(const char* path) const {
  const auto text_of = [](const Fd& file) { return file ? read_system_file(file.proc_path()) : ""; };
  for (const auto& [destination, source] : std::views::reverse(binds_)) {  // the deepest first
    if (path == destination) return read_system_file(source);
    if (std::string_view(path).starts_with(destination + '/'))
      return text_of(open_beneath(source, path + destination.size()));
  }
  return text_of(open(path));
}

// As the guest sees them, and without links, so that each comes once.
std::vector<std::string> ContainerRoot::bundles() const {
  std::vector<std::string> paths;
  for (const char* name : kBundles) {
    const Fd file = open(name);
    if (!file) continue;
    const std::string path = read_link(file.proc_path()).value();
    if (S_ISREG(status_of(path).value().st_mode) && std::ranges::count(paths, path) == 0)
      paths.push_back(path);
  }
  return paths;
}

std::string ContainerRoot::roots() const {
  const std::vector<std::string> paths = bundles();
  return paths.empty() ? "" : without_lent_ca(read_system_file(paths.front()));
}

void ContainerRoot::add_ca(const std::string& ca) const {
  if (access(path_.c_str(), W_OK) < 0) return;
  for (const std::string& path : bundles())
    rewrite(path, [&](std::string text) { return with_lent_ca(std::move(text), ca); });
}

void ContainerRoot::remove_ca() const {
  for (const std::string& path : bundles()) rewrite(path, without_lent_ca);
}

void ContainerRoot::lend(const std::string& ca) const {
  const std::string upper = upper_directory(path_);
  StringMap copies;
  for (const std::string& file : upper.empty() ? std::vector<std::string>{} : bundles()) {
    for (std::string path = file.substr(path_.size()); !exists(upper + path); path = parent_of(path)) {
      copies[path] = fingerprint(path_ + path);
    }
  }
  replace_file(bundle_ + kNote, Json::object({{"upper", upper}, {"copies", copies}}).dump(),
               Durability::crash);
  add_ca(ca);
}

void ContainerRoot::take_back() const {
  const Json note = Json::parse(read_file(bundle_ + kNote), kNote);
  remove_ca();
  remove_file(bundle_ + kNote);

  std::vector<std::string> unchanged;
  for (const auto& [path, before] : note["copies"].string_map()) {
    if (fingerprint(path_ + path) == before) unchanged.push_back(note["upper"].string() + path);
  }
  if (unchanged.empty()) return;
  // Through the overlay, a removal would hide the image's file too. Behind its back, it must be made to
  // forget what it has looked up, as any reconfiguration does: Buildah runs the next step on the same mount.
  const Fd overlay(static_cast<int>(syscall(SYS_fspick, AT_FDCWD, path_.c_str(), FSPICK_CLOEXEC)));
  if (!overlay) return;
  // Files come before their directories, and a directory that holds more stays.
  std::for_each(unchanged.rbegin(), unchanged.rend(),
                [](const std::string& path) { std::remove(path.c_str()); });
  check(syscall(SYS_fsconfig, overlay.get(), FSCONFIG_CMD_RECONFIGURE, nullptr, nullptr, 0), "refresh",
        path_);
}

void take_back_ca(const std::string& bundle) {
  if (exists(bundle + kNote)) ContainerRoot(bundle).take_back();
}

}  // namespace space::agent
