#pragma once

#include <optional>
#include <string>

#include "common/root.h"
#include "common/text.h"

namespace space {

// A setting such as HTTPS_PROXY. Its lower-case spelling comes first, as it does for curl.
inline std::optional<std::string> proxy_setting(const Root& root, const std::string& name) {
  auto value = root.setting(lower_case(name));
  return value ? value : root.setting(name);
}

}  // namespace space
