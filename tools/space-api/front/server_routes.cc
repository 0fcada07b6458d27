// About the server itself, and the caller.
#include "api_wire/failure.h"
#include "common/text.h"
#include "front/routes.h"
#include "front/verb_run.h"

namespace space::api {
namespace {

std::string own_metrics(const Server& server) {
  std::string text =
      cat("# HELP space_api_connections Connections that the server has open.\n",
          "# TYPE space_api_connections gauge\n", "space_api_connections ",
          server.connections.taken() + server.local_connections.taken(), '\n',
          "# HELP space_api_answers_total Answers since the server started, by the class of their status.\n",
          "# TYPE space_api_answers_total counter\n");
  for (std::size_t digit = 1; digit < server.answers.size(); ++digit)
    text += cat("space_api_answers_total{status=\"", digit, "xx\"} ", server.answers.at(digit).load(), '\n');
  return text;
}

void metrics(Call& call) {
  if (!call.ask("check")["admin"].boolean())
    throw Error(Exit::denied, "/metrics", "needs an admin", "space token create prometheus --admin");
  const std::string sandboxes = output_of_verb(call, "stats", Json::object({{"prometheus", true}}));
  call.reply(200, "text/plain; version=0.0.4; charset=utf-8", sandboxes + own_metrics(call.server()));
}

}  // namespace

Routes server_routes() {
  return {
      {"GET", "/metrics", metrics},
      {"GET", "/v1/openapi.yaml",
       [](Call& call) { call.reply(200, "application/yaml", call.server().openapi); }},
      {"GET", "/v1/tenant", [](Call& call) { call.reply(200, call.ask("tenant")); }},
      {"GET", "/v1/presets/*",
       [](Call& call) { call.reply(200, call.ask("preset", Json::object({{"name", call.operand(0)}}))); }},
      {"GET", "/v1/events",
       [](Call& call) { stream_verb(call, "list", Json::object({{"follow", true}}), kJsonLines); }},
  };
}

}  // namespace space::api
