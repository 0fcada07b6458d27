// The files of the image that the agent keeps up to date.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <string_view>

namespace space::agent {

// Empty unless `path` leads to a regular file.
std::string read_system_file(const std::string& path);

// Writes in place, and only from the first byte that differs, so that as a rule it needs no new block. Where
// the disk is full or read-only even for that, a copy in memory is mounted over the file until the next boot.
// A link to a file is followed; a dangling one is replaced.
void write_system_file(const std::string& path, std::string_view bytes);
// The same, with what `edit` makes of the present bytes.
void edit_system_file(const std::string& path, const std::function<std::string(std::string_view)>& edit);

// replace_file(), for a file that several processes may write at once. The mode holds whatever the umask is.
void publish_file(const std::string& path, std::string_view bytes, mode_t mode = 0644);

// Makes the link and its directories, unless something has that name.
void make_system_link(const std::string& target, const std::string& path);

}  // namespace space::agent
