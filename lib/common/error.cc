#include "common/error.h"

#include <cstring>

#include "common/text.h"

namespace space {

Error::Error(Exit code, std::string_view object, std::string_view cause, std::string_view remedy)
    : std::runtime_error(
          cat(object, object.empty() ? "" : ": ", cause, remedy.empty() ? "" : cat(" (", remedy, ")"))),
      code_(code) {}

Error Error::from_errno(std::string_view operation, std::string_view object, int number) {
  Error error(Exit::failed, object, cat("cannot ", operation, ": ", std::strerror(number)));
  error.system_error_ = number;
  return error;
}

Exit exit_code_of(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours != nullptr ? ours->code() : Exit::failed;
}

}  // namespace space
