#include "agent/system_file.h"

#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>

#include "common/error.h"
#include "common/file.h"

namespace space::agent {
namespace {

bool leads_to_file(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

void write_in_place(const std::string& path, std::string_view bytes, std::string_view old) {
  const std::size_t from =
      bytes.starts_with(old) ? old.size() : std::ranges::mismatch(old, bytes).in1 - old.begin();
  if (!leads_to_file(path)) {
    make_directories(parent_of(path), 0755);
    remove_file(path);
  }
  const Fd file = open_file(path, O_WRONLY | O_CREAT, 0644);
  check(lseek(file.get(), static_cast<off_t>(from), SEEK_SET), "seek", path);
  write_all(file.get(), bytes.substr(from));
  if (bytes.size() < old.size())
    check(ftruncate(file.get(), static_cast<off_t>(bytes.size())), "truncate", path);
}

void cover_with_copy(const std::string& path, std::string_view bytes) {
  std::string name = path;
  std::ranges::replace(name, '/', '.');
  const std::string copy = "/run/space/" + name;
  replace_file(copy, bytes, Durability::crash, 0644);
  check(mount(copy.c_str(), path.c_str(), nullptr, MS_BIND, nullptr), "write", path);
}

}  // namespace

std::string read_system_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) < 0 || !S_ISREG(status.st_mode)) return {};
  if (static_cast<std::size_t>(status.st_size) > kDefaultFileLimit)
    throw Error(Exit::failed, path, "too large");
  // One read into one allocation: this is on the path of every create.
  std::string bytes(status.st_size, '\0');
  bytes.resize(check(read(open_file(path, O_RDONLY).get(), bytes.data(), bytes.size()), "read", path));
  return bytes;
}

void write_system_file(const std::string& path, std::string_view bytes) {
  edit_system_file(path, [&](std::string_view) { return std::string(bytes); });
}

void edit_system_file(const std::string& path, const std::function<std::string(std::string_view)>& edit) {
  const std::string old = read_system_file(path);
  const std::string bytes = edit(old);
  if (old == bytes) return;
  try {
    write_in_place(path, bytes, old);
  } catch (const Error&) {
    if (!leads_to_file(path)) throw;
    cover_with_copy(path, bytes);
  }
}

void publish_file(const std::string& path, std::string_view bytes, mode_t mode) {
  if (read_system_file(path) == bytes) return;
  const std::string own = path + '.' + std::to_string(getpid());
  replace_file(own, bytes, Durability::crash);
  check(chmod(own.c_str(), mode), "open up", own);
  check(rename(own.c_str(), path.c_str()), "replace", path);
}

void make_system_link(const std::string& target, const std::string& path) {
  make_directories(parent_of(path), 0755);
  if (symlink(target.c_str(), path.c_str()) < 0 && errno != EEXIST)
    throw Error::from_errno("make the link", path);
}

}  // namespace space::agent
