#include "api_wire/failure.h"

#include <algorithm>
#include <array>

namespace space {
namespace {

constexpr std::uint16_t kTooManyRequests = 429;

}  // namespace

Unreachable too_busy(std::string_view object, std::string_view cause) {
  return Unreachable(Error(Exit::conflict, object, cause, "try again"), kTooManyRequests);
}

StatusError unauthorized(std::string_view cause, std::string_view remedy) {
  return {401, Error(Exit::denied, "the token", cause, remedy)};
}

StatusError no_token() {
  return unauthorized("is missing", "set SPACE_TOKEN, or send the header Authorization: Bearer TOKEN");
}

std::uint16_t http_status(const std::exception& error) {
  constexpr std::array<std::uint16_t, 7> kByExitCode{500, 500, 400, 404, 409, 503, 403};
  const auto* const own = dynamic_cast<const StatusError*>(&error);
  return own != nullptr ? own->status() : kByExitCode.at(static_cast<std::size_t>(exit_code_of(error)));
}

Json failure_json(const std::exception& error) {
  const Error parts = Error::of(error);
  return Json::object({{"error", Json::object({{"status", http_status(error)},
                                               {"code", static_cast<int>(parts.code())},
                                               {"message", parts.what()},
                                               {"object", parts.object()},
                                               {"cause", parts.cause()},
                                               {"remedy", parts.remedy()}})}});
}

Json unless_failure(Json answer) {
  if (!answer.has("error")) return answer;
  const Json parts = answer["error"];
  const int code = static_cast<int>(std::clamp<std::uint64_t>(parts["code"].natural(), 1, 255));
  const Error error(exit_from(code), parts["object"].string(), parts["cause"].string(),
                    parts["remedy"].string());
  const auto status = static_cast<std::uint16_t>(parts["status"].natural());
  if (status == kTooManyRequests) throw Unreachable(error, status);
  throw StatusError(status, error);
}

}  // namespace space
