#include "front/e2b/launch.h"

#include "common/rollback.h"
#include "common/text.h"
#include "front/e2b/catalog.h"
#include "front/e2b/errors.h"
#include "front/e2b/guest_script.h"
#include "front/e2b/network.h"
#include "front/e2b/volumes.h"

namespace space::api::e2b {
namespace {

Json size_in(const Json& body) {
  Json size = Json::object();
  if (body.has("cpuCount")) size.set("cpus", body["cpuCount"].natural());
  if (body.has("memoryMB")) size.set("memory", cat(body["memoryMB"].natural(), 'M'));
  return size;
}

bool changes_size(const Json& body, const Json& machine) {
  const std::uint64_t cpus = machine["cpus"].natural();
  const std::uint64_t memory = machine["memory"].natural() / kMiB;
  return body["cpuCount"].natural_or(cpus) != cpus || body["memoryMB"].natural_or(memory) != memory;
}

const char* action_in(const Json& body) {
  if (!body["autoPause"].boolean_or(false)) return "remove";
  if (body["autoPauseMemory"].boolean_or(true)) return "suspend";
  if (body["autoResume"]["enabled"].boolean_or(false))
    throw Error(Exit::usage, "autoResume", "needs the memory, which autoPauseMemory drops");
  return "stop";
}

Json ingress_in(const Json& body) {
  const Json network = body["network"];
  refuse_other_members(body["autoResume"], {"enabled"});
  refuse_other_members(network, {"allowOut", "denyOut", "rules", "allowPublicTraffic", "maskRequestHost",
                                 "exposeLocalhostPorts"});
  if (!network["exposeLocalhostPorts"].boolean_or(true)) throw not_supported("exposeLocalhostPorts: false");
  std::string host = network["maskRequestHost"].string_or("");
  if (const std::size_t at = host.find("${PORT}"); at != std::string::npos) host.replace(at, 6, "{port");
  return Ingress{network["allowPublicTraffic"].boolean_or(true),
                 body["autoResume"]["enabled"].boolean_or(false), host}
      .to_json();
}

// A build's memory fits only its own size. A snapshot's memory is the very thing that was asked for.
// Returns whether the sandbox lacks processes that the template was meant to have.
bool choose_template(const Errand& errand, const Json& body, Json& spec) {
  const Json entry = Catalog(errand).get(Reference::parse(body["templateID"].string_or("base")));
  spec.set("template", entry["name"]);
  if (!entry.has("machine")) return entry.has("sandbox");
  if (!changes_size(body, entry["machine"])) return false;
  if (entry.has("sandbox"))
    throw Error(Exit::usage, "cpuCount and memoryMB", "a snapshot with memory keeps its own");
  spec.set("cold", true);
  for (const auto& [key, value] : entry["machine"].members()) {
    if (!spec.has(key)) spec.set(key, value);
  }
  return true;
}

void run_start_command(const Errand& errand, const Sandbox& sandbox) {
  try {
    run_command(errand, managed_client(errand, sandbox.id()), start_command(errand.server));
  } catch (const Error& error) {
    throw Error(Exit::conflict, "the template's start command", error);
  }
}

// Nothing unless it is running. That waits for a timer that has run out.
std::optional<Sandbox> extended(const Errand& errand, const std::string& id, std::chrono::seconds timeout) {
  try {
    Sandbox sandbox = set_timer(errand, id, timeout, true);
    if (sandbox.descriptor()["state"] == "running") return sandbox;
  } catch (const Error& error) {
    if (error.code() != Exit::conflict) throw;
  }
  return std::nullopt;
}

void resume(const Errand& errand, const Sandbox& sandbox, const Json& body) {
  const Json state = sandbox.descriptor()["state"];
  const bool has_memory = state != "stopped" && state != "failed";
  if (has_memory && body["memory"].boolean_or(true))
    return void(output_of_verb(errand, "wake", naming(sandbox.id())));
  if (has_memory) output_of_verb(errand, "stop", naming(sandbox.id()));
  output_of_verb(errand, "start", size_in(body).set("names", std::vector{sandbox.id()}));
  // Otherwise the next connect would find it running, and take it for whole.
  Rollback undo([&] { output_of_verb(errand, "stop", naming(sandbox.id())); });
  mount_volumes(errand, sandbox);
  run_start_command(errand, sandbox);
  undo.commit();
}

}  // namespace

std::chrono::seconds seconds_in(const Json& json, std::chrono::seconds usual) {
  return std::chrono::seconds(parse_count(cat(json.natural_or(usual.count())), json.place(), 0, INT32_MAX));
}

Sandbox create_sandbox(Call& call) {
  const Errand errand = to_its_end(call);
  // `secure` is always so. For `mcp` the SDK itself starts a program in the guest, and tells if that fails.
  const Json body = body_of(call, {"mcp", "templateID", "timeout", "metadata", "envVars", "cpuCount",
                                   "memoryMB", "secure", "allow_internet_access", "network", "autoPause",
                                   "autoPauseMemory", "autoResume", "volumeMounts"});
  const std::chrono::seconds timeout = seconds_in(body["timeout"], kUsualTimeout);
  const Egress egress =
      Egress::of(body["network"], body["allow_internet_access"].boolean_or(true), open_egress(errand));
  StringMap labels;
  for (const auto& [key, value] : body["metadata"].string_map()) labels[label_for(key)] = value;

  // The timer's length is what a run gets that traffic has begun.
  Json spec = size_in(body);
  spec.set("timer", std::max(timeout, kUsualTimeout).count()).set("on_timer", action_in(body)).set("idle", 0);
  spec.set("labels", labels).set("env", body["envVars"].string_map());
  spec.set("ingress", ingress_in(body)).set("policy", egress.policy_json());
  const bool boots = choose_template(errand, body, spec);
  add_mounts(errand, body["volumeMounts"], spec);
  Json arguments = Json::object({{"input", spec}, {"secret_values", egress.secret_values}});
  if (const std::string key = call.header("idempotency-key"); !key.empty())
    arguments.set("request_id", escape_bytes(key));

  const auto [sandbox, is_repeated] = Sandbox::create(errand, arguments);
  if (is_repeated) return sandbox;
  Rollback undo([&, id = sandbox.id()] { remove_quietly(errand, id); });
  mount_volumes(errand, sandbox);
  if (boots) run_start_command(errand, sandbox);
  undo.commit();
  return set_timer(errand, sandbox.id(), timeout);
}

std::pair<Sandbox, bool> connect_sandbox(Call& call, const std::string& id) {
  const Errand errand = to_its_end(call);
  const Json body = body_of(call, {"timeout", "memory", "cpuCount", "memoryMB"});
  const std::chrono::seconds timeout = seconds_in(body["timeout"], kUsualTimeout);
  const Sandbox before = Sandbox::find(errand, id);
  const bool boots =
      before.descriptor()["state"] == "stopped" || (!before.is_running() && !body["memory"].boolean_or(true));
  if (!boots && changes_size(body, before.descriptor()["machine"]))
    throw Error(Exit::usage, "cpuCount and memoryMB",
                "can change only when a paused sandbox is resumed without its memory");
  if (auto running = extended(errand, id, timeout)) return {*std::move(running), false};
  try {
    resume(errand, Sandbox::find(errand, id), body);
  } catch (const Error& error) {
    if (error.cause().find(kHeaderVariable) == std::string::npos) throw;
    throw Error(Exit::conflict, id, "the values of its network rules were forgotten when the host restarted",
                "update its network without rules, connect, and set them again");
  }
  return {before.descriptor().has("timer") ? set_timer(errand, id, timeout) : Sandbox::find(errand, id),
          true};
}

Json fork_sandbox(Call& call, const std::string& id) {
  constexpr std::uint64_t kMostChildren = 100;
  const Errand errand = to_its_end(call);
  const Json body = body_of(call, {"count", "timeout"});
  const std::uint64_t count = parse_count(cat(body["count"].natural_or(1)), "count", 1, kMostChildren);
  const std::chrono::seconds timeout = seconds_in(body["timeout"], kUsualTimeout);
  if (!Sandbox::find(errand, id).is_running())
    throw Error(Exit::conflict, id, "is paused", "connect to it first");

  std::vector<Json> children;
  std::optional<Error> failure;
  VerbRun run(errand, "fork", naming(id).set("count", count));
  std::string out;
  while (const auto line = run.next()) out += unescape_bytes((*line)["out"].string_or(""));
  for (const std::string_view line : split(out, '\n')) {
    if (line.empty()) continue;
    if (Json child = Json::parse(line, "fork"); !child.has("error")) children.push_back(std::move(child));
  }
  try {
    run.conclude();
  } catch (const Error& error) {
    if (children.empty()) throw;
    failure = error;
  }
  Json results = Json::array();
  for (const Json& child : children)
    results.push(
        Json::object({{"sandbox", set_timer(errand, child["id"].string(), timeout).with_access(call)}}));
  for (std::uint64_t index = children.size(); failure && index < count; ++index)
    results.push(Json::object(
        {{"error", Json::object({{"code", status_of_error(*failure)}, {"message", failure->what()}})}}));
  return results;
}

}  // namespace space::api::e2b
