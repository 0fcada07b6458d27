#include "common/error.h"

#include <cstring>

#include "common/text.h"

namespace space {
namespace {

// A message may quote input of any size, and has to fit in a descriptor. Its cause comes last.
std::string shortened(std::string message) {
  constexpr std::size_t kKeptAtEachEnd = 2000;
  if (message.size() > 2 * kKeptAtEachEnd) {
    message.replace(kKeptAtEachEnd, message.size() - 2 * kKeptAtEachEnd, "...");
  }
  return message;
}

}  // namespace

Error::Error(Exit code, std::string_view object, std::string_view cause, std::string_view remedy)
    : std::runtime_error(shortened(
          cat(object, object.empty() ? "" : ": ", cause, remedy.empty() ? "" : cat(" (", remedy, ")")))),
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
