#include "provision/spec.h"

#include <algorithm>
#include <climits>

#include "common/text.h"
#include "gateway_state/configure.h"
#include "sandbox/assignments.h"
#include "sandbox/ports.h"

namespace space {
namespace {

constexpr int kSpecVersion = 1;

using Text = std::string_view;

// Rounded up to whole `unit`s.
std::uint64_t size_within(Text text, Text what, std::uint64_t least, std::uint64_t most, std::uint64_t unit) {
  const std::uint64_t size = parse_size(text, what);
  if (size < least || size > most) {
    throw Error(Exit::usage, what,
                cat("'", text, "' is not from ", format_size(least), " to ", format_size(most)));
  }
  return (size + unit - 1) / unit * unit;
}

std::uint64_t rate(Text text, Text what) {
  return parse_size(text, what) == 0 ? 0 : size_within(text, what, 64 * kKiB, 64 * kGiB, 1);
}

// Held to what KEY=VALUE on a command line can say.
StringMap assignments_in(const Json& json, std::set<std::string>* nulls = nullptr) {
  StringMap assignments;
  for (const auto& [key, value] : json.members()) {
    if (nulls != nullptr && value.is_null()) {
      nulls->insert(key);
      continue;
    }
    const std::string& text = assignments[key] = value.text();
    if (key.empty() || key.find('=') != std::string::npos) json.reject("has a key that is empty, or has '='");
    if ((key + text).find('\0') != std::string::npos) value.reject("has a NUL byte");
  }
  return assignments;
}

std::string without_nul(Text text, Text what) {
  if (text.find('\0') != Text::npos) throw Error(Exit::usage, what, "has a NUL byte");
  return std::string(text);
}

std::vector<Spec::Option> all_options() {
  std::vector<Spec::Option> options(Spec::kOtherOptions.begin(), Spec::kOtherOptions.end());
  options.insert(options.end(), Spec::kMachineOptions.begin(), Spec::kMachineOptions.end());
  return options;
}

std::vector<std::string> all_keys() {
  std::vector<std::string> keys{"v"};
  for (const Spec::Option& option : all_options()) keys.emplace_back(option.key);
  keys.insert(keys.end(),
              {"cold", "no_pool", "labels", "env", "ports", "caches", "policy", "allow_all", "ingress"});
  for (const EgressSpec::List& list : EgressSpec::kLists) keys.emplace_back(list.key);
  return keys;
}

}  // namespace

const std::array<Spec::Option, 6> Spec::kMachineOptions{{
    {"cpus", "--cpus", "N", "virtual CPUs (default: 1)",
     [](Spec& spec, Text text, Text what) {
       spec.cpus = static_cast<unsigned>(parse_count(text, what, 1, 32));
     }},
    {"memory", "--memory", "SIZE", "memory (default: 512M)",
     [](Spec& spec, Text text, Text what) {
       spec.memory_bytes = size_within(text, what, 128 * kMiB, kLargestSize, kMiB);
     }},
    {"disk", "--disk", "SIZE", "size of the sparse disk (default: 8G)",
     [](Spec& spec, Text text, Text what) {
       spec.disk_bytes = size_within(text, what, 16 * kMiB, kLargestSize, kMiB);
     }},
    {"drive_iops", "--drive-iops", "N", "disk operations a second; 0 for no limit (default: 10000)",
     [](Spec& spec, Text text, Text what) {
       spec.limits.drive_operations_per_second = parse_count(text, what, 0, 100'000'000);
     }},
    {"drive_rate", "--drive-rate", "SIZE", "disk bytes a second; 0 for no limit (default: 100M)",
     [](Spec& spec, Text text, Text what) { spec.limits.drive_bytes_per_second = rate(text, what); }},
    {"net_rate", "--net-rate", "SIZE", "network bytes a second, each way (default: no limit)",
     [](Spec& spec, Text text, Text what) { spec.limits.net_bytes_per_second = rate(text, what); }},
}};

const std::array<Spec::Option, 10> Spec::kOtherOptions{{
    {"name", "--name", "NAME", "a DNS label (default: a random one)",
     [](Spec& spec, Text text, Text) { check_name(spec.name.emplace(text)); }},
    {"template", "--template", "T", "name, name:tag or digest (default: default)",
     [](Spec& spec, Text text, Text) { spec.template_name = text; }},
    {"workdir", "-w,--workdir", "DIR", "the directory of every command",
     [](Spec& spec, Text text, Text what) { spec.workdir = without_nul(text, what); }},
    {"user", "-u,--user", "USER[:GROUP]", "the user of every command",
     [](Spec& spec, Text text, Text what) { spec.user = without_nul(text, what); }},
    {"idle", "--idle", "DURATION",
     "unused time after which `space suspend --idle` takes it; 0: never (default: 6h)",
     [](Spec& spec, Text text, Text what) { spec.idle_limit = parse_whole_seconds(text, what); }},
    {"ttl", "--ttl", "DURATION", "time after which `space suspend --idle` and `space gc` remove it",
     [](Spec& spec, Text text, Text what) { spec.ttl = parse_whole_seconds(text, what); }},
    {"idle_ttl", "--idle-ttl", "DURATION", "unused time after which those remove it",
     [](Spec& spec, Text text, Text what) { spec.idle_ttl = parse_whole_seconds(text, what); }},
    {"timer", "--timer", "DURATION", "how long it may run at a stretch, to the second",
     [](Spec& spec, Text text, Text what) { spec.timer = parse_whole_seconds(text, what); }},
    {"on_timer", "--on-timer", "ACTION", "what happens then: remove (the default), suspend or stop",
     [](Spec& spec, Text text, Text what) { spec.on_timer = Timer::parse_action(text, what); }},
    {"owner", "--owner", "PID", "remove it when this process ends",
     [](Spec& spec, Text text, Text what) {
       spec.owner = static_cast<pid_t>(parse_count(text, what, 1, INT_MAX));
     }},
}};

void Spec::change_variable(const std::string& key, const std::optional<std::string>& value) {
  if (value) {
    env[key] = *value;
    unset_env.erase(key);
  } else {
    env.erase(key);
    unset_env.insert(key);
  }
}

Spec Spec::from_json(const Json& json, const UserInput& input) {
  if (json.is_object() && json.has("v")) json.version(kSpecVersion);
  json.refuse_unknown_keys(all_keys());
  Spec spec{.cold = json["cold"].boolean_or(false),
            .no_pool = json["no_pool"].boolean_or(false),
            .labels = assignments_in(json["labels"]),
            .egress = EgressSpec::from_json(json, input)};
  spec.env = assignments_in(json["env"], &spec.unset_env);
  if (json.has("ingress")) spec.ingress = Ingress::from_json(json["ingress"]);
  for (const Json& port : json["ports"].items()) add_ports(spec.ports, port.text(), port.place());
  check_labels(spec.labels, json["labels"].place());
  check_variables(spec.env, json["env"].place());
  for (const Json& each : json["caches"].items())
    spec.caches.push_back(CacheMount::parse(each.string(), each.place()));
  check_cache_mounts(spec.caches, json["caches"].place());
  for (const Option& option : all_options()) {
    if (const Json value = json[option.key]; !value.is_null()) option.set(spec, value.text(), value.place());
  }
  return spec;
}

Json Spec::to_json() const {
  Json variables(env);
  for (const std::string& key : unset_env) variables.set(key, {});
  std::vector<std::string> requests;
  std::ranges::transform(ports, std::back_inserter(requests), request_for);

  Json json = Json::object({{"v", kSpecVersion}});
  if (name) json.set("name", *name);
  json.set("template", template_name);
  if (cpus) json.set("cpus", *cpus);
  if (memory_bytes) json.set("memory", *memory_bytes);
  if (disk_bytes) json.set("disk", *disk_bytes);
  json.set("drive_iops", limits.drive_operations_per_second)
      .set("drive_rate", limits.drive_bytes_per_second)
      .set("net_rate", limits.net_bytes_per_second)
      .set("labels", labels)
      .set("env", variables)
      .set("idle", idle_limit.count());
  if (!workdir.empty()) json.set("workdir", workdir);
  if (!user.empty()) json.set("user", user);
  if (!requests.empty()) json.set("ports", requests);
  if (!caches.empty()) json.set("caches", texts_of(caches));
  if (cold) json.set("cold", true);
  if (no_pool) json.set("no_pool", true);
  if (ttl) json.set("ttl", ttl->count());
  if (idle_ttl) json.set("idle_ttl", idle_ttl->count());
  if (timer) json.set("timer", timer->count());
  if (on_timer) json.set("on_timer", Timer{.action = *on_timer}.action_name());
  if (ingress) json.set("ingress", ingress->to_json());
  if (owner) json.set("owner", *owner);
  return egress.add_to(json);
}

Spec Spec::of(const Root& root, const Record& record) {
  Spec spec{.template_name = record.template_name,
            .cpus = record.machine.cpus,
            .memory_bytes = record.machine.memory_bytes,
            .disk_bytes = record.machine.disk_bytes,
            .limits = record.limits,
            .caches = record.caches,
            .cold = record.cold,
            .labels = record.labels,
            .env = record.command.env,
            .workdir = record.command.workdir,
            .user = record.command.user,
            .ports = record.ports,
            .idle_limit = record.idle_limit,
            .idle_ttl = record.idle_ttl,
            .ingress = record.ingress,
            .egress = EgressSpec::of(files_of(root, record))};
  if (!record.name.empty()) spec.name = record.name;
  if (record.timer) {
    spec.timer = record.timer->length;
    spec.on_timer = record.timer->action;
  }
  if (record.expires_at)
    spec.ttl = std::max(0s, std::chrono::seconds(*record.expires_at - record.created_at));

  return spec;
}

std::chrono::seconds parse_whole_seconds(std::string_view text, std::string_view what) {
  return std::chrono::ceil<std::chrono::seconds>(parse_duration(text, what));
}

}  // namespace space
