// What a management token does to sandboxes. Nearly each is one served verb.
#include <algorithm>

#include "common/text.h"
#include "front/page.h"
#include "front/routes.h"
#include "front/verb_run.h"

namespace space::api {
namespace {

constexpr std::uint64_t kUsualPage = 100;
constexpr std::uint64_t kLargestPage = 1000;

// The arguments, with the route's sandbox as the verb takes it.
Json with_name(const Call& call, Json arguments = Json::object()) {
  return arguments.set("name", call.operand(0));
}
Json with_names(const Call& call, Json arguments = Json::object()) {
  return arguments.set("names", std::vector{call.operand(0)});
}

// The pipeline's own members are of no use outside one.
Json as_resource(Json descriptor) { return descriptor.erase("aim").erase("deadline"); }

void reply_with_sandbox(Call& call, std::string_view verb, const Json& arguments,
                        std::uint16_t status = 200) {
  call.reply(status, as_resource(object_of_verb(call, verb, arguments)));
}

void create(Call& call) {
  Json spec = call.json();
  Json arguments = Json::object({{"secret_values", spec["secret_values"]}});
  arguments.set("input", spec.erase("secret_values"));
  if (const std::string key = call.header("idempotency-key"); !key.empty())
    arguments.set("request_id", escape_bytes(key));
  reply_with_sandbox(call, "create", arguments, 201);
}

void list(Call& call) {
  const std::uint64_t limit = call.number("limit", kUsualPage, 1, kLargestPage);
  std::map<std::string, Json> by_cursor;
  for (Json& sandbox : objects_of_verb(
           call, "list", Json::object({{"label", call.all("label")}, {"state", call.all("state")}}))) {
    std::string cursor = cat(sandbox["created"].string(), '_', sandbox["id"].string());
    by_cursor.emplace(std::move(cursor), std::move(sandbox));
  }
  const Page page = page_of(by_cursor, call.query("cursor").value_or(""), limit);
  call.reply(200, Json::object({{"sandboxes", page.items}, {"next", page.next}}));
}

void fork_sandbox(Call& call) {
  Json arguments = call.json({"count", "name", "labels", "timeout"});
  std::vector<std::string> labels;
  for (const auto& [key, value] : arguments["labels"].string_map()) {
    if (key.find('=') != std::string::npos) arguments["labels"].reject("has a key with '='");
    labels.push_back(cat(key, '=', value));
  }
  Json children = Json::array();
  for (Json& child :
       objects_of_verb(call, "fork", with_names(call, arguments.erase("labels").set("label", labels))))
    children.push(as_resource(std::move(child)));
  call.reply(201, Json::object({{"sandboxes", children}}));
}

void show_policy(Call& call) { call.reply(200, object_of_verb(call, "policy-show", with_name(call))); }

void change_policy(Call& call, std::string_view verb, const Json& arguments) {
  output_of_verb(call, verb, with_name(call, arguments));
  show_policy(call);
}

void reply_with_port(Call& call, Json request) {
  Json port = call.ask("expose", request.set("sandbox", call.operand(0)).set("port", call.operand(1)));
  if (const auto domain = call.domain_of_ports())
    port.set("url", cat(call.visitor().is_encrypted ? "https://" : "http://", port["port"].natural(), '-',
                        port["sandbox"].string(), '.', *domain));
  call.reply(200, port);
}

void change_port(Call& call) {
  reply_with_port(call, Json::object({{"public", call.json({"public"})["public"].boolean()}}));
}

Route state_route(const std::string& verb, const std::vector<std::string>& keys = {}) {
  return {"POST", "/v1/sandboxes/*/" + verb,
          [=](Call& call) { reply_with_sandbox(call, verb, with_names(call, call.json(keys))); }};
}

}  // namespace

Routes sandbox_routes() {
  const std::string one = "/v1/sandboxes/*";
  return {
      {"POST", "/v1/sandboxes", create},
      {"GET", "/v1/sandboxes", list, {"label", "state", "limit", "cursor"}},
      {"GET", one, [](Call& call) { reply_with_sandbox(call, "list", with_names(call).set("spec", true)); }},
      {"DELETE", one, [](Call& call) { output_of_verb(call, "rm", with_names(call)); }},
      state_route("pause"),
      state_route("resume"),
      state_route("suspend"),
      state_route("wake", {"secret", "secret_values"}),
      state_route("stop"),
      state_route("start", {"secret", "secret_values", "cpus", "memory", "disk"}),
      {"POST", one + "/fork", fork_sandbox},
      {"PUT",
       one + "/checkpoints/*",
       [](Call& call) {
         reply_with_sandbox(call, "checkpoint",
                            with_name(call).set("tag", call.operand(1)).set("force", call.flag("force")));
       },
       {"force"}},
      {"DELETE", one + "/checkpoints/*",
       [](Call& call) {
         output_of_verb(call, "checkpoint", with_name(call).set("tag", call.operand(1)).set("delete", true));
       }},
      {"POST", one + "/rollback",
       [](Call& call) { reply_with_sandbox(call, "rollback", with_name(call, call.json({"tag"}))); }},
      {"GET", one + "/policy", show_policy},
      {"PUT", one + "/policy",
       [](Call& call) { change_policy(call, "policy-set", Json::object({{"input", call.whole_json()}})); }},
      {"POST", one + "/policy/allow",
       [](Call& call) { change_policy(call, "policy-allow", call.json({"allow", "private"})); }},
      {"GET",
       one + "/audit",
       [](Call& call) {
         stream_verb(call, "audit", with_name(call).set("follow", call.flag("follow")), kJsonLines);
       },
       {"follow"}},
      {"GET", one + "/stats",
       [](Call& call) {
         call.reply(200, object_of_verb(call, "stats", with_names(call).set("json", true)));
       }},
      {"GET", one + "/console",
       [](Call& call) {
         stream_verb(call, "logs", with_name(call).set("console", true), "text/plain; charset=utf-8");
       }},
      {"POST", one + "/token",
       [](Call& call) {
         call.reply(200, call.ask("token", call.json({"ttl"}).set("sandbox", call.operand(0))));
       }},
      {"GET", one + "/ports/*", [](Call& call) { reply_with_port(call, Json::object()); }},
      {"PUT", one + "/ports/*", change_port},
  };
}

}  // namespace space::api
