#include "front/e2b/errors.h"

#include <algorithm>
#include <cstring>

#include "common/text.h"

namespace space::api::e2b {
namespace {

const char* rpc_code(const std::exception& error) {
  if (const auto* own = dynamic_cast<const RpcError*>(&error)) return own->name();
  const std::map<std::uint16_t, const char*> by_status{
      {400, "invalid_argument"},   {401, "unauthenticated"},     {403, "permission_denied"},
      {404, "not_found"},          {409, "failed_precondition"}, {413, "invalid_argument"},
      {429, "resource_exhausted"}, {501, "unimplemented"},       {502, "unavailable"},
      {503, "unavailable"}};
  const auto found = by_status.find(status_of_error(error));
  return found != by_status.end() ? found->second : "internal";
}

}  // namespace

StatusError not_running() { return {502, Error(Exit::not_found, {}, "The sandbox was not found")}; }

StatusError not_supported(std::string_view what, std::string_view remedy) {
  return {501, Error(Exit::unsupported, what, "space does not support this part of E2B", remedy)};
}

std::uint16_t status_of_error(const std::exception& error) {
  const std::uint16_t status = http_status(error);
  if (status == 500 && std::string_view(error.what()).ends_with(std::strerror(ENOSPC))) return 507;
  // The SDKs would try again after a 503.
  return exit_code_of(error) == Exit::unsupported ? 501 : status;
}

Json rpc_failure(const std::exception& error) {
  return Json::object({{"code", rpc_code(error)}, {"message", error.what()}});
}

void refuse_other_members(const Json& object, const std::vector<std::string>& known) {
  for (const auto& [key, value] : object.members()) {
    const bool is_empty = value.is_null() || value == Json::object() || value == Json::array();
    if (!is_empty && std::ranges::count(known, key) == 0)
      throw StatusError(400, Error(Exit::usage, {}, not_supported(key)));
  }
}

Json body_of(Call& call, const std::vector<std::string>& known) {
  Json body = call.json();
  refuse_other_members(body, known);
  return body;
}

}  // namespace space::api::e2b
