// An error as the server tells it.
#pragma once

#include "common/error.h"
#include "common/json.h"

namespace space {

// One whose HTTP status is not the usual one for its exit code.
class StatusError : public Error {
 public:
  StatusError(std::uint16_t status, const Error& error) : Error(error), status_(status) {}
  std::uint16_t status() const { return status_; }

 private:
  std::uint16_t status_;
};

// There was no answer, or the answer was to come again.
class Unreachable : public StatusError {
 public:
  explicit Unreachable(const Error& error, std::uint16_t status = 503) : StatusError(status, error) {}
};

// A 429.
Unreachable too_busy(std::string_view object, std::string_view cause);
// Each is a 401.
StatusError unauthorized(std::string_view cause, std::string_view remedy);
StatusError no_token();

std::uint16_t http_status(const std::exception& error);

// {"error": {"status", "code", "message", "object", "cause", "remedy"}}
Json failure_json(const std::exception& error);
// Returns `answer`, or throws the failure that it is.
Json unless_failure(Json answer);

}  // namespace space
