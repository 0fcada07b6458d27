// Files and directories by path. Paths are plain strings of bytes.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/fd.h"

namespace space {

constexpr std::size_t kDefaultFileLimit = 16U << 20U;

Fd open_file(const std::string& path, int flags, mode_t mode = 0600);
// An empty Fd if there is no such file.
Fd open_if_exists(const std::string& path, int flags);

std::string read_file(const std::string& path, std::size_t limit = kDefaultFileLimit);
std::optional<std::string> read_if_exists(const std::string& path, std::size_t limit = kDefaultFileLimit);

// Writes aside and renames, so a reader sees the old content or the new. Writers must exclude each other.
enum class Durability { crash, power_loss };
void replace_file(const std::string& path, std::string_view bytes,
                  Durability survives = Durability::power_loss, mode_t mode = 0600);
// One write to an existing file, for /proc and /sys.
void write_kernel_file(const std::string& path, std::string_view text);
// A file in memory that holds these bytes, to be read from its start.
Fd memory_file(std::string_view bytes = {});
// Creates the file if need be, and sets its time to now.
void touch(const std::string& path);
void sync_path(const std::string& path);

// None of these follows a symbolic link in the last component.
std::optional<struct stat> status_of(const std::string& path);
inline bool exists(const std::string& path) { return status_of(path).has_value(); }
std::optional<std::string> read_link(const std::string& path);
void make_directories(const std::string& path, mode_t mode = 0700);
// Sorted names; none if the directory is missing.
std::vector<std::string> list_directory(const std::string& path);
// These two succeed when there is nothing to remove.
void remove_file(const std::string& path);
void remove_tree(const std::string& path);

std::string below(std::string_view directory, std::string_view name);
std::string parent_of(std::string_view path);
std::string real_path(const std::string& path);
bool is_mount_point(const std::string& path);

}  // namespace space
