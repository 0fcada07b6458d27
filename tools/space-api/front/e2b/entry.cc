#include "front/e2b/entry.h"

#include <algorithm>

#include "api_wire/token_kinds.h"
#include "common/text.h"
#include "front/e2b/errors.h"
#include "front/e2b/routes.h"
#include "front/e2b/sandbox.h"

namespace space::api::e2b {
namespace {

constexpr std::uint16_t kEnvdPort = 49983;

bool is_rpc(std::string_view target) {
  return target.starts_with("/process.Process/") || target.starts_with("/filesystem.Filesystem/");
}

std::string first_segment(std::string_view target) {
  return std::string(target.substr(0, target.find_first_of("/?", 1)));
}

bool is_our_path(std::string_view target) {
  if (target.starts_with("/v2/") || target.starts_with("/v3/")) target.remove_prefix(3);
  constexpr std::array kStarts{"/sandboxes", "/snapshots",     "/templates",
                               "/volumes",   "/volumecontent", "/files"};
  return std::ranges::count(kStarts, first_segment(target)) != 0;
}

Http1Head in_native_terms(Http1Head head) {
  Headers& headers = head.headers;
  if (const std::string id = header_value(headers, "e2b-sandbox-id"); !id.empty()) {
    const std::string port = header_value(headers, "e2b-sandbox-port");
    headers.insert(headers.end(), {{"Space-Sandbox", without_client(id)},
                                   {"Space-Port", port.empty() ? cat(kEnvdPort) : port}});
  }
  for (const char* name : {"e2b-sandbox-id", "e2b-sandbox-port"}) remove_header(headers, name);
  for (const char* name : {"x-access-token", "e2b-traffic-access-token"}) {
    if (std::string token = header_value(headers, name); is_our_token(token))
      headers.push_back({"Space-Token", std::move(token)});
  }
  for (Header& header : headers) {
    const std::size_t dot = std::min(header.value.find('.'), header.value.size());
    if (same_text(header.name, "host"))
      header.value = without_client(header.value.substr(0, dot)) + header.value.substr(dot);
  }
  return head;
}

const Routes& control_plane() {
  static const Routes routes = join_routes({sandbox_routes, template_routes, build_routes, volume_routes});
  return routes;
}

}  // namespace

bool claims(const Http1Head& head, const std::optional<PortRequest>& port) {
  // Only its sandbox can tell whose a request without a token is, and serve_traffic() asks that.
  if (port) return port->by_host && port->token.empty();
  const auto has = [&](std::string_view name) { return find_header(head.headers, name) != nullptr; };
  const std::string host = header_value(head.headers, "host");
  return has("e2b-sandbox-id") || host.find(cat('-', kClientId, '.')) != std::string::npos ||
         is_our_path(head.target) ||
         (has("x-api-key") && first_segment(head.target) != "/v1" &&
          first_segment(head.target) != "/metrics");
}

void serve(Call& call) {
  if (auto port =
          port_request(in_native_terms(call.head()), call.server().domain, call.visitor().is_encrypted))
    return port->port == kEnvdPort ? serve_envd(call, port->sandbox) : serve_traffic(call, *std::move(port));
  if (first_segment(call.head().target) == "/files") return serve_envd(call, {});
  if (std::string key = call.header("x-api-key"); !key.empty()) call.use_token(std::move(key));
  if (!dispatch(call, control_plane()))
    throw not_supported(
        cat(call.head().method, ' ', call.head().target.substr(0, call.head().target.find('?'))));
}

void refuse(Call& call, const std::exception& error) {
  const std::string& target = call.head().target;
  const std::uint16_t status = status_of_error(error);
  if (status == 429) call.add_header("Retry-After", "1");
  if (dynamic_cast<const Unreachable*>(&error) == nullptr) call.add_header("Should-Retry", "false");
  const bool has_named_codes = (is_rpc(target) && status != 502) || target.starts_with("/volumecontent/");
  call.reply(status, has_named_codes ? rpc_failure(error)
                                     : Json::object({{"code", status}, {"message", error.what()}}));
  call.finish();
}

}  // namespace space::api::e2b
