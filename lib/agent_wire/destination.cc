#include "agent_wire/destination.h"

#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

constexpr const char* kGuestMark = "trusted.space.guest";
constexpr int kMaxLinks = 40;
constexpr time_t kYear = 365L * 24 * 3600;

bool keeps_times_of_access(const std::string& directory) {
  struct statvfs status{};
  return statvfs(directory.c_str(), &status) == 0 && (status.f_flag & (ST_RELATIME | ST_NOATIME)) != 0;
}

// Like realpath(3), but the end of the path need not exist, and it sees each link on the way.
class Resolver {
 public:
  explicit Resolver(bool needs_marks = false) : needs_marks_(needs_marks) {}

  std::string resolve(std::string_view path) {
    return resolve(path.starts_with('/') ? "/" : real_path("."), path);
  }

  // None if `path` is no link.
  std::optional<std::string> follow(const std::string& path) {
    const auto status = status_of(path);
    if (!status || !S_ISLNK(status->st_mode)) return std::nullopt;
    if (status->st_atime - status->st_ctime > kYear || lgetxattr(path.c_str(), kGuestMark, nullptr, 0) >= 0)
      throw Error(Exit::conflict, path, "a link that came out of a guest is not followed", "remove it");
    if (needs_marks_ && (geteuid() == 0 ? errno != ENODATA : !keeps_times_of_access(parent_of(path)))) {
      throw Error(Exit::conflict, path,
                  "a link is not followed where one from a guest could not be told from it",
                  "give the path that it leads to");
    }
    if (++links_ > kMaxLinks) throw Error::from_errno("resolve", path, ELOOP);
    return read_link(path).value_or("");
  }

 private:
  std::string resolve(std::string current, std::string_view path) {
    if (path.starts_with('/')) current.assign(1, '/');
    for (const std::string_view name : split(path, '/')) {
      if (name.empty() || name == ".") continue;
      const std::string next = name == ".." ? parent_of(current) : below(current, name);
      const std::optional<std::string> target = follow(next);
      current = target ? resolve(current, *target) : next;
    }
    return current;
  }

  bool needs_marks_;
  int links_ = 0;
};

void make_owned_directories(const std::string& path, std::optional<Owner> owner) {
  if (exists(path)) return;
  make_owned_directories(parent_of(path), owner);
  if (mkdir(path.c_str(), 0755) < 0 && errno != EEXIST) throw Error::from_errno("make the directory", path);
  const Fd made = open_file(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
  if (owner) check(fchown(made.get(), owner->uid, owner->gid), "change the owner", path);
}

}  // namespace

std::string name_of_copy(std::string_view source) {
  while (source.ends_with('/')) source.remove_suffix(1);
  const std::string_view name = source.substr(source.rfind('/') + 1);
  return name == "." || name == ".." ? "" : std::string(name);
}

std::string prepare_destination(const std::string& destination, const std::string& name, bool is_directory,
                                std::optional<Owner> owner) {
  std::string path = Resolver().resolve(destination);
  const auto status = status_of(path);
  const bool meant_as_directory = destination.ends_with('/') || destination.ends_with("/.");
  if (status && !S_ISDIR(status->st_mode) && meant_as_directory)
    throw Error(Exit::usage, destination, "not a directory");
  const bool goes_inside = status ? S_ISDIR(status->st_mode) : meant_as_directory && !is_directory;
  if (goes_inside && !name.empty()) path = below(path, name);
  make_owned_directories(parent_of(path), owner);
  return path;
}

std::string resolve_strictly(const std::string& path) { return Resolver(true).resolve(path); }

std::optional<std::string> descriptor_named_by(std::string path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) return std::nullopt;
  for (Resolver resolver; !path.ends_with('/');) {
    const std::string directory = resolver.resolve(parent_of(path));
    path = below(directory, name_of_copy(path));
    if (directory.starts_with("/proc/") && directory.ends_with("/fd")) return path;
    const std::optional<std::string> target = resolver.follow(path);
    if (!target) break;
    path = target->starts_with('/') ? *target : below(directory, *target);
  }
  return std::nullopt;
}

void mark_as_from_guest(const Fd& link, timespec modified) {
  setxattr(link.proc_path().c_str(), kGuestMark, "", 0, 0);
  // A time of access that is not after the time of modification would be renewed.
  const time_t now = time(nullptr);
  modified.tv_sec = std::min(modified.tv_sec, now + kYear);
  const std::array<timespec, 2> times{{{.tv_sec = now + 100 * kYear}, modified}};
  check(utimensat(AT_FDCWD, link.proc_path().c_str(), times.data(), 0), "mark a link");
}

}  // namespace space
