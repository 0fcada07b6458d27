#pragma once

#include <string_view>

namespace space {

// E2B's older SDKs take no key that begins otherwise.
constexpr std::string_view kManagementPrefix = "e2b_";
constexpr std::string_view kAttachmentPrefix = "sat_";

}  // namespace space
