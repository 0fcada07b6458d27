#pragma once

#include <string_view>

namespace space {

// E2B's older SDKs take no key that begins otherwise.
constexpr std::string_view kManagementPrefix = "e2b_";
constexpr std::string_view kAttachmentPrefix = "sat_";
// An attachment token that opens only ports.
constexpr std::string_view kPortsPrefix = "spt_";

inline bool is_our_token(std::string_view text) {
  return text.starts_with(kManagementPrefix) || text.starts_with(kAttachmentPrefix) ||
         text.starts_with(kPortsPrefix);
}

}  // namespace space
