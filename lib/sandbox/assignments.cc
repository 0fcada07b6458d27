#include "sandbox/assignments.h"

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"

namespace space {
namespace {

constexpr std::size_t kMostAssignments = 1024;

void check_size(const StringMap& assignments, std::string_view origin, std::string_view what,
                std::size_t most_bytes) {
  std::size_t bytes = 0;
  for (const auto& [key, value] : assignments) bytes += key.size() + 1 + value.size();
  if (assignments.size() <= kMostAssignments && bytes <= most_bytes) return;
  throw Error(
      Exit::usage, origin,
      cat("more than ", kMostAssignments, ' ', what, ", or than ", format_size(most_bytes), " in all"));
}

}  // namespace

void check_labels(const StringMap& labels, std::string_view origin) {
  check_size(labels, origin, "labels", 64 * kKiB);
}

void check_variables(const StringMap& variables, std::string_view origin) {
  check_size(variables, origin, "variables", 256 * kKiB);
}

}  // namespace space
