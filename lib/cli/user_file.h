#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "common/fd.h"

namespace space {

// Opens a file that the user has named for our output, and empties it. Under sudo, a file that this call
// makes belongs to the user who ran sudo. One that was there, or that a link leads to, keeps its owner.
Fd open_output_file(const std::string& path);

// Who has run us as root by sudo: the uid and the gid.
std::optional<std::pair<uid_t, gid_t>> sudo_user();

}  // namespace space
