// Templates, and the two ways to make one.
#include "common/text.h"
#include "front/routes.h"
#include "front/task.h"
#include "front/verb_run.h"

namespace space::api {
namespace {

void list(Call& call) {
  call.reply(200, Json::object({{"templates", Json::array_of(objects_of_verb(
                                                  call, "template-ls", Json::object({{"json", true}})))}}));
}

Json made(const Call& call, std::string_view out) {
  return Json::object({{"template", call.operand(0)}, {"digest", trim(out)}});
}

void commit(Call& call) {
  const Json body = call.json({"sandbox", "running"});
  const Json arguments = Json::object({{"name", body["sandbox"].string()},
                                       {"template", call.operand(0)},
                                       {"running", body["running"].boolean_or(false)}});
  call.reply(201, made(call, output_of_verb(call, "template-commit", arguments)));
}

void build(Call& call) {
  Json input = call.leading_json();
  input.refuse_unknown_keys(
      {"dockerfile", "dockerignore", "build_args", "target", "builder", "refresh", "secret_values"});
  if (!input["dockerfile"].is_string()) input["dockerfile"].reject("is required, as text");
  Json arguments = Json::object({{"template", call.operand(0)},
                                 {"refresh", input["refresh"].boolean_or(false)},
                                 {"secret_values", input["secret_values"]}});
  arguments.set("input", input.erase("refresh").erase("secret_values"));
  const Upload context(call);
  const std::string out =
      VerbRun(call, "dockerfile", arguments, context.source()).finish([&](std::string_view text) {
        call.write_line(Json::object({{"log", text}}));
      });
  call.write_line(made(call, out));
}

}  // namespace

Routes template_routes() {
  return {
      {"GET", "/v1/templates", list},
      {"DELETE", "/v1/templates/*",
       [](Call& call) {
         output_of_verb(call, "template-rm", Json::object({{"templates", std::vector{call.operand(0)}}}));
       }},
      {"POST", "/v1/templates/*/commit", commit},
      {"POST", "/v1/templates/*/build", build},
  };
}

}  // namespace space::api
