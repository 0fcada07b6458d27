#include "common/text.h"
#include "front/e2b/catalog.h"
#include "front/e2b/errors.h"
#include "front/e2b/launch.h"
#include "front/e2b/network.h"
#include "front/e2b/paging.h"
#include "front/e2b/routes.h"
#include "front/guest_files.h"

namespace space::api::e2b {
namespace {

std::string id_in(const Call& call) { return without_client(call.operand(0)); }

Sandbox running_sandbox(Call& call) {
  Sandbox sandbox = Sandbox::find(call, id_in(call));
  if (!sandbox.is_running()) throw Error(Exit::conflict, sandbox.id(), "is paused");
  return sandbox;
}

void create(Call& call) { call.reply(201, create_sandbox(call).with_access(call)); }

void connect(Call& call) {
  const auto [sandbox, was_paused] = connect_sandbox(call, id_in(call));
  call.reply(was_paused ? 201 : 200, sandbox.with_access(call));
}

void resume(Call& call) {
  if (Sandbox::find(call, id_in(call)).is_running())
    throw Error(Exit::conflict, id_in(call), "is running already");
  connect(call);
}

void describe(Call& call) {
  const Sandbox sandbox = Sandbox::find(call, id_in(call));
  const Json& descriptor = sandbox.descriptor();
  const bool pauses = descriptor["timer"]["action"].string_or("remove") != "remove";
  Json info = sandbox.with_access(call).set("network", describe_network(descriptor["spec"]));
  info.set("lifecycle", Json::object({{"onTimeout", pauses ? "pause" : "kill"},
                                      {"autoResume", descriptor["ingress"]["wake"].boolean_or(true)}}));
  if (descriptor["state"] == "suspended") info.set("pauseMode", "full");
  if (descriptor["state"] == "stopped") info.set("pauseMode", "filesystem");
  call.reply(200, info);
}

// The SDKs encode each key and value twice, inside the query's own encoding.
std::vector<std::string> labels_asked_for(const Call& call) {
  std::vector<std::string> labels;
  for (const auto& [key, value] : Target::parse("/?" + call.query("metadata").value_or("")).query)
    labels.push_back(cat(label_for(unescape_bytes(key)), '=', unescape_bytes(value)));
  return labels;
}

std::set<std::string> states_asked_for(const Call& call) {
  std::set<std::string> states;
  const std::string list = join(call.all("state"), ",");
  for (const std::string_view state : split(list, ',')) {
    if (state != "running" && state != "paused" && !state.empty())
      throw Error(Exit::usage, "state", "expected running or paused");
    if (!state.empty()) states.emplace(state);
  }
  return states;
}

std::map<std::string, Json> matching(Call& call, const std::set<std::string>& states) {
  const auto started_after = parse_time_ms(call.query("startedAfter").value_or(format_time(0)));
  if (!started_after) throw Error(Exit::usage, "startedAfter", "expected a time as in RFC 3339");
  const auto name = call.query("template");
  std::map<std::string, Json> by_cursor;
  for (Json& descriptor : objects_of_verb(call, "list", Json::object({{"label", labels_asked_for(call)}}))) {
    const Sandbox sandbox(std::move(descriptor));
    if (!sandbox.is_shown() || sandbox.started_ms() < *started_after) continue;
    if (name && Reference::parse(*name).name != sandbox.template_id()) continue;
    Json summary = sandbox.summary();
    if (!states.empty() && !states.contains(summary["state"].string())) continue;
    by_cursor.emplace(format_time_ms(sandbox.started_ms()) + sandbox.id(), std::move(summary));
  }
  return by_cursor;
}

void list(Call& call) {
  const std::string order = call.query("order").value_or("desc");
  if (order != "asc" && order != "desc") throw Error(Exit::usage, "order", "expected asc or desc");
  reply_with_page(call, matching(call, states_asked_for(call)),
                  order == "asc" ? Order::rising : Order::falling);
}

void list_running(Call& call) {
  call.reply(200, page_of(matching(call, {"running"}), {}, UINT64_MAX, Order::falling).items);
}

void set_timeout(Call& call) {
  const Json timeout = body_of(call, {"timeout"})["timeout"];
  if (timeout.is_null()) timeout.reject("is required");
  set_timer(call, running_sandbox(call).id(), seconds_in(timeout, {}));
}

void refresh(Call& call) {
  const Json duration = body_of(call, {"duration"})["duration"];
  set_timer(call, running_sandbox(call).id(), seconds_in(duration, 60s), true);
}

void pause(Call& call) {
  const Json body = body_of(call, {"memory", "requireHealthyGuest"});
  const Sandbox sandbox = running_sandbox(call);
  try {
    if (body["requireHealthyGuest"].boolean_or(false))
      ask_agent(managed_client(call, sandbox.id()), Message(Type::account));
    output_of_verb(call, body["memory"].boolean_or(true) ? "suspend" : "stop", naming(sandbox.id()));
  } catch (const Error& error) {
    // The SDKs take every 409 to mean that it is paused.
    if (error.code() == Exit::conflict && Sandbox::find(call, sandbox.id()).is_running())
      throw StatusError(503, error);
    throw;
  }
}

void change_network(Call& call) {
  const Json body = body_of(call, {"allowOut", "denyOut", "rules", "allow_internet_access"});
  const Egress egress = Egress::of(body, body["allow_internet_access"].boolean_or(true), open_egress(call));
  Json arguments = Json::object({{"input", egress.policy_json()}});
  if (egress.secret_values.empty())
    return void(
        output_of_verb(call, "policy-set", arguments.set("name", Sandbox::find(call, id_in(call)).id())));
  arguments.set("name", running_sandbox(call).id()).set("secret_values", egress.secret_values);
  output_of_verb(call, "policy-supply", arguments);
}

// No history is kept, so there is one reading: that of this moment.
void report_metrics(Call& call) {
  constexpr std::uint64_t kTimeOnTheWay = 5;
  const auto now = static_cast<std::uint64_t>(unix_time());
  const std::uint64_t end = call.number("end", now, 0, INT64_MAX);
  const bool is_asked_for = call.number("start", 0, 0, INT64_MAX) <= std::min(end, now + kTimeOnTheWay) &&
                            end + kTimeOnTheWay >= now;
  const Sandbox sandbox = Sandbox::find(call, id_in(call));
  if (!is_asked_for || !sandbox.is_running()) return call.reply(200, Json::array());
  const Message usage = ask_agent(managed_client(call, sandbox.id()), Message(Type::usage));
  const auto amount = [&](Field field) { return usage.number(field, INT64_MAX); };
  call.reply(200, Json::array().push(Json::object(
                      {{"timestamp", format_time(static_cast<std::int64_t>(now))},
                       {"timestampUnix", now},
                       {"cpuCount", sandbox.descriptor()["machine"]["cpus"]},
                       {"cpuUsedPct", static_cast<double>(usage.number(Field::cpu_permille, 1000)) / 10},
                       {"memUsed", amount(Field::memory_used)},
                       {"memTotal", amount(Field::memory_total)},
                       {"memCache", amount(Field::memory_cached)},
                       {"diskUsed", amount(Field::disk_used)},
                       {"diskTotal", amount(Field::disk_total)}})));
}

}  // namespace

Routes sandbox_routes() {
  const std::string one = "/sandboxes/*";
  return {
      {"POST", "/sandboxes", create},
      {"POST", "/v2/sandboxes", create},
      {"GET", "/sandboxes", list_running, {"metadata"}},
      {"GET",
       "/v2/sandboxes",
       list,
       {"metadata", "state", "template", "startedAfter", "order", "limit", "nextToken"}},
      {"GET",
       "/sandboxes/metrics",
       [](Call&) { throw not_supported("GET /sandboxes/metrics"); },
       {"sandbox_ids"}},
      {"GET", one, describe},
      {"DELETE", one,
       [](Call& call) { output_of_verb(call, "rm", naming(Sandbox::find(call, id_in(call)).id())); }},
      {"POST", one + "/connect", connect},
      {"POST", "/v2" + one + "/connect", connect},
      {"POST", one + "/resume", resume},
      {"POST", one + "/pause", pause},
      {"POST", one + "/timeout", set_timeout},
      {"POST", one + "/refreshes", refresh},
      {"POST", one + "/fork", [](Call& call) { call.reply(201, fork_sandbox(call, id_in(call))); }},
      {"PUT", one + "/network", change_network},
      {"GET", one + "/metrics", report_metrics, {"start", "end"}},
  };
}

}  // namespace space::api::e2b
