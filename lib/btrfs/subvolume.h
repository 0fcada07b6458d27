#pragma once

#include <cstdint>
#include <string>

#include "common/fd.h"

namespace space {

void create_subvolume(const std::string& path);
// Durable when it returns, and of one instant for all the files.
enum class Access { writable, read_only };
void snapshot_subvolume(const std::string& source, const std::string& destination, Access access);
// Succeeds if there is none.
void delete_subvolume(const std::string& path);
// Whether it is read-only, and nothing in it has been written since it was made.
bool subvolume_is_untouched(const std::string& path);

// Makes `destination` a new file that shares all the extents of `source`.
void reflink(const std::string& source, const std::string& destination);
void reflink(const Fd& source, const std::string& destination);
// The same into a file that exists, from that offset on.
void reflink_into(const Fd& source, const std::string& destination, std::uint64_t offset);

}  // namespace space
