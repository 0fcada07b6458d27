// The limits on a sandbox's labels and variables, which keep its record and its descriptor readable.
#pragma once

#include <string_view>

#include "common/json.h"

namespace space {

// These throw Exit::usage, naming `origin`.
void check_labels(const StringMap& labels, std::string_view origin);
void check_variables(const StringMap& variables, std::string_view origin);

}  // namespace space
