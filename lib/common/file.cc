#include "common/file.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "common/error.h"
#include "common/text.h"

namespace space {
namespace {

// Runs `action`, and names `path` in the error of a call that knew only a descriptor.
template <typename Action>
auto about(const std::string& path, std::string_view operation, Action action) {
  try {
    return action();
  } catch (const Error& error) {
    if (error.system_error() != 0) throw Error::from_errno(operation, path, error.system_error());
    throw Error(error.code(), path, error);
  }
}

}  // namespace

Fd open_file(const std::string& path, int flags, mode_t mode) {
  return Fd(check(open(path.c_str(), flags | O_CLOEXEC, mode), "open", path));
}

Fd open_if_exists(const std::string& path, int flags) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, 0600));
  if (!file && errno != ENOENT && errno != ESRCH) throw Error::from_errno("open", path);
  return file;
}

std::string read_file(const std::string& path, std::size_t limit) {
  const Fd file = open_file(path, O_RDONLY);
  return about(path, "read", [&] { return read_all(file.get(), limit); });
}

std::optional<std::string> read_if_exists(const std::string& path, std::size_t limit) {
  try {
    return read_file(path, limit);
  } catch (const Error& error) {
    // ESRCH is how /proc says that the process has just gone.
    if (error.system_error() == ENOENT || error.system_error() == ESRCH) return std::nullopt;
    throw;
  }
}

void replace_file(const std::string& path, std::string_view bytes, Durability survives, mode_t mode) {
  const std::string aside = path + ".new";
  try {
    const Fd file = open_file(aside, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode);
    about(path, "write", [&] { write_all(file.get(), bytes); });
    if (survives == Durability::power_loss) check(fdatasync(file.get()), "sync", path);
    check(rename(aside.c_str(), path.c_str()), "replace", path);
  } catch (const Error&) {
    unlink(aside.c_str());
    throw;
  }
  if (survives == Durability::power_loss) sync_path(parent_of(path));
}

void write_kernel_file(const std::string& path, std::string_view text) {
  check(write(open_file(path, O_WRONLY).get(), text.data(), text.size()), "write", path);
}

Fd memory_file(std::string_view bytes) {
  Fd file(check(memfd_create("space", MFD_CLOEXEC), "make a memory file"));
  write_all(file.get(), bytes);
  check(lseek(file.get(), 0, SEEK_SET), "rewind a memory file");
  return file;
}

void touch(const std::string& path) {
  check(futimens(open_file(path, O_RDONLY | O_CREAT).get(), nullptr), "touch", path);
}

void sync_path(const std::string& path) { check(fsync(open_file(path, O_RDONLY).get()), "sync", path); }

std::optional<struct stat> status_of(const std::string& path) {
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return status;
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw Error::from_errno("examine", path);
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0 && errno == ENOENT) return std::nullopt;
  return std::string(target.data(), check(length, "read the link", path));
}

void make_directories(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return;
  if (errno != ENOENT || path == parent_of(path)) throw Error::from_errno("make the directory", path);
  make_directories(parent_of(path), mode);
  if (mkdir(path.c_str(), mode) < 0 && errno != EEXIST) throw Error::from_errno("make the directory", path);
}

std::vector<std::string> list_directory(const std::string& path) {
  std::vector<std::string> names;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(path, error)) {
    names.push_back(entry.path().filename());
  }
  if (error && error.value() != ENOENT) throw Error::from_errno("list", path, error.value());
  std::ranges::sort(names);
  return names;
}

void remove_file(const std::string& path) {
  if (unlink(path.c_str()) < 0 && errno != ENOENT) throw Error::from_errno("remove", path);
}

void remove_tree(const std::string& path) {
  std::error_code error;
  std::filesystem::remove_all(path, error);
  if (error && error.value() != ENOENT) throw Error::from_errno("remove", path, error.value());
}

std::string below(std::string_view directory, std::string_view name) {
  return cat(directory, directory.ends_with('/') ? "" : "/", name);
}

std::string parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved;
  if (realpath(path.c_str(), resolved.data()) == nullptr) throw Error::from_errno("resolve", path);
  return resolved.data();
}

bool is_mount_point(const std::string& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW, 0, &status) < 0) return false;
  return (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

}  // namespace space
