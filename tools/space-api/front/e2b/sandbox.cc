#include "front/e2b/sandbox.h"

#include "api_wire/failure.h"
#include "common/random.h"
#include "common/text.h"

namespace space::api::e2b {
namespace {

// The SDKs use it to choose their features, and this has all that they ask about.
constexpr const char* kEnvdVersion = "0.6.4";

std::string name_of_template(const std::string& reference) {
  return reference.starts_with("sha256:") ? reference : reference.substr(0, reference.find(':'));
}

}  // namespace

std::string without_client(std::string_view id) {
  if (id.ends_with(cat('-', kClientId))) id.remove_suffix(1 + kClientId.size());
  return std::string(id);
}

std::string label_for(std::string_view metadata_key) {
  if (metadata_key.starts_with(kOwnLabels))
    throw Error(Exit::usage, "metadata", cat("a key cannot begin with ", kOwnLabels));
  std::string label;
  for (const char c : metadata_key) label += c == '=' || c == '%' ? url_encode({&c, 1}) : std::string(1, c);
  return label;
}

std::pair<Sandbox, bool> Sandbox::create(const Errand& errand, const Json& arguments) {
  try {
    VerbRun run(errand, "create", arguments);
    return {Sandbox(Json::parse(run.finish(), "create")), run.is_repeated()};
  } catch (const Error& error) {
    if (!error.cause().starts_with("its limit on sandboxes")) throw;
    // Harbor waits for a free place when it is told so in these words.
    throw StatusError(429, Error(Exit::denied, "you have the maximum number of concurrent sandboxes",
                                 error.cause(), error.remedy()));
  }
}

Sandbox Sandbox::find(const Errand& errand, const std::string& id) {
  if (is_id(id)) {
    Sandbox found(object_of_verb(errand, "list", naming(id).set("spec", true)));
    if (found.is_shown()) return found;
  } else {
    errand.ask("tenant");  // a bad key is the first thing to tell
  }
  throw Error(Exit::not_found, id, "no such sandbox");
}

std::string Sandbox::template_id() const {
  return name_of_template(descriptor_["template"]["name"].string());
}

bool Sandbox::has_run_out() const {
  const Json timer = descriptor_["timer"];
  return timer["counting"].boolean_or(false) && timer["ends_ms"].integer() <= unix_time_ms();
}

bool Sandbox::is_running() const { return descriptor_["state"] == "running" && !has_run_out(); }

bool Sandbox::is_shown() const {
  return descriptor_["state"] != "created" && !descriptor_["labels"].has(kRoleLabel) &&
         !(has_run_out() && descriptor_["timer"]["action"] == "remove");
}

std::int64_t Sandbox::started_ms() const {
  const auto started = static_cast<std::int64_t>(descriptor_["timer"]["started_ms"].natural_or(0));
  return started > 0 ? started : parse_time_ms(descriptor_["created"].string()).value();
}

Json Sandbox::volume_mounts() const {
  return Json::parse(descriptor_["labels"][kMountsLabel].string_or("[]"), kMountsLabel);
}

Json Sandbox::summary() const {
  StringMap metadata;
  for (const auto& [key, value] : descriptor_["labels"].string_map()) {
    if (!key.starts_with(kOwnLabels)) metadata[unescape_bytes(key)] = value;
  }
  const Json machine = descriptor_["machine"];
  const Json timer = descriptor_["timer"];
  return Json::object({{"sandboxID", id()},
                       {"templateID", template_id()},
                       {"alias", template_id()},
                       {"clientID", kClientId},
                       {"envdVersion", kEnvdVersion},
                       {"state", is_running() ? "running" : "paused"},
                       {"startedAt", format_time_ms(started_ms())},
                       {"endAt", timer.is_null() ? descriptor_["expires"].string_or(format_time(kLatestTime))
                                                 : format_time_ms(timer["ends_ms"].integer())},
                       {"cpuCount", machine["cpus"]},
                       {"memoryMB", machine["memory"].natural() / kMiB},
                       {"diskSizeMB", machine["disk"].natural() / kMiB},
                       {"metadata", metadata},
                       {"volumeMounts", volume_mounts()},
                       {"pausedRetentionSeconds", Json()},
                       {"expiresAt", Json()}});
}

Json Sandbox::with_access(const Call& call) const {
  const Json passes = call.ask("passes", Json::object({{"sandbox", id()}}));
  Json json = summary().set("envdAccessToken", passes["pass"]);
  if (!descriptor_["ingress"]["public"].boolean_or(false))
    json.set("trafficAccessToken", passes["ports_pass"]);
  if (const auto domain = call.domain_of_ports()) json.set("domain", *domain);
  return json;
}

std::string create_helper(const Errand& errand, const char* role, Json spec) {
  spec.set("labels", (spec.has("labels") ? spec["labels"] : Json::object()).set(kRoleLabel, role));
  return Sandbox::create(errand, Json::object({{"input", spec}})).first.id();
}

void remove_quietly(const Errand& errand, const std::string& id) noexcept {
  try {
    output_of_verb(errand, "rm", naming(id));
  } catch (const std::exception&) {
    return;
  }
}

std::string pass_for(const Errand& errand, const std::string& id) {
  return errand.ask("passes", Json::object({{"sandbox", id}}))["pass"].string();
}

ServedClient managed_client(const Errand& errand, const std::string& id) {
  return client_of({errand.server, {pass_for(errand, id)}}, id, Wakes::no);
}

Sandbox set_timer(const Errand& errand, const std::string& id, std::chrono::seconds left, bool only_extends) {
  return Sandbox(object_of_verb(
      errand, "timer", Json::object({{"name", id}, {"duration", left.count()}, {"extend", only_extends}})));
}

Json naming(const std::string& id) { return Json::object({{"names", std::vector{id}}}); }

StringMap variables_about(const Record& record) {
  return {{"E2B_SANDBOX", "true"},
          {"E2B_SANDBOX_ID", record.id},
          {"E2B_TEMPLATE_ID", name_of_template(record.template_name)}};
}

std::string format_time_ms(std::int64_t time) {
  std::string text = format_time(std::min(time / 1000, kLatestTime));
  return text.insert(text.size() - 1, '.' + cat(1000 + time % 1000).substr(1));
}

}  // namespace space::api::e2b
