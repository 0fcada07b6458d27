// Requests for a guest's own ports.
#include "api_wire/token_kinds.h"
#include "common/base64.h"
#include "common/text.h"
#include "front/e2b/errors.h"
#include "front/e2b/routes.h"
#include "front/e2b/sandbox.h"
#include "front/guest.h"
#include "front/guest_ports.h"

namespace space::api::e2b {
namespace {

constexpr std::uint16_t kInterpreterPort = 49999;

// The code interpreter was started before this sandbox had its variables. It runs nothing without this
// header, so to know a sandbox's id is not enough.
void add_environment(Call& call, PortRequest& request) {
  const ServedClient client =
      client_of({call.server(), {call.header("x-access-token")}}, request.sandbox, Wakes::yes);
  StringMap variables = client.record().command.env;
  for (const auto& [name, value] : client.record().gateway_env) variables.emplace(name, value);
  variables.merge(variables_about(client.record()));
  request.forwarded.headers.push_back({kEnvironmentHeader, base64_encode(Json(variables).dump())});
}

// Nothing if the sandbox was not made for E2B's API, and the error is the native one.
std::optional<StatusError> translated(Call& call, const PortRequest& request, const Error& error) {
  const std::uint16_t status = http_status(error);
  try {
    const Json standing =
        call.server().root.ask("probe", Json::object({{"sandbox", request.sandbox}}), {request.token});
    if (status == 401 && standing["ingress"].boolean())
      return StatusError(403, Error(Exit::denied, {}, "The sandbox's ports are not public",
                                    "send its traffic access token in E2B-Traffic-Access-Token"));
    if (!standing["running"].boolean()) return not_running();
  } catch (const Error&) {
    return std::nullopt;
  }
  if (status != 502 || error.object().starts_with("port ")) return StatusError(status, error);
  return StatusError(status, Error(Exit::conflict, {}, "The sandbox is running but port is not open"));
}

}  // namespace

void serve_traffic(Call& call, PortRequest request) {
  try {
    if (request.port == kInterpreterPort && call.header("x-access-token").starts_with(kAttachmentPrefix))
      add_environment(call, request);
    serve_port(call, request);
  } catch (const HttpCut&) {
    throw;
  } catch (const Error& error) {
    if (call.has_begun() || dynamic_cast<const Malformed*>(&error) != nullptr) throw;
    const std::optional<StatusError> own = translated(call, request, error);
    if (!own) return call.fail(error);
    call.add_header("Should-Retry", "false");
    call.reply(own->status(), failure_json(*own)
                                  .set("code", own->status())
                                  .set("message", own->what())
                                  .set("sandboxId", request.sandbox)
                                  .set("port", request.port));
  }
}

}  // namespace space::api::e2b
