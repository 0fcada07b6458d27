// Where a copy lands.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "common/fd.h"

namespace space {

struct Owner {
  uid_t uid;
  gid_t gid;

  bool operator==(const Owner&) const = default;
};

// The name that the copy of `source` takes inside a directory. It is empty for "dir/.", "/" and the like,
// which stand for a directory's content.
std::string name_of_copy(std::string_view source);

// The absolute path, free of links, that the copy will have. As with cp(1), that is inside `destination` if
// it is a directory, and else `destination` itself. Directories that are missing above it are made.
std::string prepare_destination(const std::string& destination, const std::string& name, bool is_directory,
                                std::optional<Owner> owner);

// The absolute path, free of links. It is stricter than prepare_destination, for those who will delete there:
// it also refuses a link on a file system that could not have marked it.
std::string resolve_strictly(const std::string& path);

// If `path` names an open descriptor, as /dev/stdout does, and that is no directory: its /proc/PID/fd/N.
std::optional<std::string> descriptor_named_by(std::string path);

// A link that one copy brought out of a guest must not steer the next. So it is marked, and
// prepare_destination refuses to go through it. The mark is an extended attribute. Only root can set or see
// one on a link, so it is also a time of access in the far future, which the kernel leaves alone unless the
// mount is strictatime.
//
// `link` is an O_PATH descriptor. This sets its time of modification too.
void mark_as_from_guest(const Fd& link, timespec modified);

}  // namespace space
