// The ways to name a template.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "root/root.h"

namespace space {

// "name:tag" for "name" or "name:tag". Throws Exit::usage for anything else, a digest included.
std::string full_tag(std::string_view reference);

// The digits of "sha256:<hex>", which may be cut short; nothing if `reference` is not meant as a digest.
std::optional<std::string> digest_prefix(std::string_view reference);

// The ref that holds this tag, among the view's own.
std::string tag_path(const Root& root, std::string_view reference);

}  // namespace space
