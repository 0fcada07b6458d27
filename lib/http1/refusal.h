#pragma once

#include <cstdint>
#include <string>

#include "common/text.h"
#include "http1/bounds.h"

namespace space {

// Why a message is not passed on. A gateway tells the guest and the audit log.
struct Refusal {
  std::uint16_t status = 403;
  std::string rule;  // the policy's rule or the front's check; empty if it was allowed, but failed
  std::string reason;
};

inline Refusal origin_failure(std::string reason) { return {502, {}, std::move(reason)}; }

inline Refusal oversized_head() {
  return {431, "limit",
          cat("the headers exceed ", kMaxHeadBytes / 1024, " KiB or ", kMaxHeadFields, " fields")};
}

}  // namespace space
