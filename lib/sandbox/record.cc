#include "sandbox/record.h"

#include <algorithm>
#include <array>

#include "common/error.h"
#include "common/text.h"

namespace space {
namespace {

Json encode(const ProcessId& process) { return encode_process(process); }

constexpr int kRecordVersion = 1;
constexpr std::array<std::string_view, 6> kStateNames{"created",   "running", "paused",
                                                      "suspended", "stopped", "failed"};

StringMap convert(const StringMap& map, std::string (*conversion)(std::string_view)) {
  StringMap result;
  for (const auto& [key, value] : map) result[conversion(key)] = conversion(value);
  return result;
}

Json encode_words(const std::vector<std::string>& words) {
  Json list = Json::array();
  for (const std::string& word : words) list.push(escape_bytes(word));
  return list;
}

std::vector<std::string> decode_words(const Json& json) {
  std::vector<std::string> words;
  for (const std::string& word : json.strings()) {
    if (words.emplace_back(unescape_bytes(word)).find('\0') != std::string::npos)
      json.reject("has a NUL byte");
  }
  return words;
}

Json encode(const std::vector<ProcessId>& processes) {
  Json list = Json::array();
  for (const ProcessId& process : processes) list.push(encode(process));
  return list;
}

std::vector<ProcessId> decode_processes(const Json& json) {
  std::vector<ProcessId> processes;
  for (const Json& process : json.items()) processes.push_back(decode_process(process));
  return processes;
}

Json encode(const Lifecycle& lifecycle) {
  return Json::object({{"aim", name_of(lifecycle.aim)},
                       {"generation", lifecycle.generation},
                       {"finished", lifecycle.finished},
                       {"drivers", encode(lifecycle.drivers)},
                       {"by_hand", lifecycle.by_hand},
                       {"until", lifecycle.until}});
}

// The first release recorded no time. It gave steps that were taken by hand a day.
Lifecycle decode_lifecycle(const Json& json, std::int64_t created_at) {
  const bool by_hand = json["by_hand"].boolean_or(false);
  return {.aim = parse_state(json["aim"].string()),
          .generation = json["generation"].natural(),
          .finished = json["finished"].boolean(),
          .drivers = decode_processes(json["drivers"]),
          .by_hand = by_hand,
          .until = json.has("until") ? json["until"].integer() : created_at + 24h / 1s};
}

Json encode(const Snapshots& snapshots) {
  Json checkpoints = Json::object();
  for (const auto& [tag, checkpoint] : snapshots.checkpoints) {
    checkpoints.set(tag, Json::object({{"snapshot", checkpoint.snapshot}, {"time", checkpoint.time}}));
  }
  return Json::object({{"resume", snapshots.resume},
                       {"disk_copy_of", snapshots.disk_copy_of},
                       {"base", snapshots.base},
                       {"checkpoints", checkpoints}});
}

Snapshots decode_snapshots(const Json& json) {
  Snapshots snapshots{json["resume"].string(), json["disk_copy_of"].string(), json["base"].string()};
  for (const auto& [tag, checkpoint] : json["checkpoints"].members()) {
    snapshots.checkpoints[tag] = {checkpoint["snapshot"].string(), checkpoint["time"].integer()};
  }
  return snapshots;
}

Json encode(const std::vector<CacheMount>& mounts) {
  Json list = Json::array();
  for (const auto& [key, path, keep, source] : mounts)
    list.push(Json::object({{"key", key}, {"path", path}, {"keep", keep}, {"source", source}}));
  return list;
}

std::vector<CacheMount> decode_caches(const Json& json) {
  std::vector<CacheMount> mounts;
  for (const Json& each : json.items())
    mounts.push_back(
        {each["key"].string(), each["path"].string(), each["keep"].boolean(), each["source"].string()});
  return mounts;
}

Json encode(const Vm& vm) {
  return Json::object({{"vmm", vm.vmm},
                       {"isolation", vm.isolation},
                       {"boot", vm.boot},
                       {"process", encode(vm.process)},
                       {"platform", vm.platform},
                       {"mapped", vm.mapped},
                       {"latest", vm.latest},
                       {"dirty_log_lost", vm.dirty_log_lost},
                       {"frozen", vm.frozen},
                       {"trusts_gateway", vm.trusts_gateway}});
}

Vm decode_vm(const Json& json) {
  return {.vmm = json["vmm"].string(),
          .isolation = json["isolation"].string(),
          .boot = json["boot"].string(),
          .process = decode_process(json["process"]),
          .platform = json["platform"],
          .mapped = json["mapped"].string(),
          .latest = json["latest"].string(),
          .dirty_log_lost = json["dirty_log_lost"].boolean(),
          .frozen = json["frozen"].boolean(),
          .trusts_gateway = json["trusts_gateway"].boolean()};
}

Json encode(const Gateway& gateway) {
  return Json::object({{"processes", encode(gateway.processes)}, {"ca", escape_bytes(gateway.ca)}});
}

Gateway decode_gateway(const Json& json) {
  return {decode_processes(json["processes"]), unescape_bytes(json["ca"].string())};
}

Json encode(const std::vector<PortMapping>& ports) {
  Json list = Json::array();
  for (const PortMapping& port : ports) {
    list.push(Json::object({{"address", port.address},
                            {"first_host_port", port.first_host_port},
                            {"last_host_port", port.last_host_port},
                            {"guest_port", port.guest_port},
                            {"host_port", port.host_port}}));
  }
  return list;
}

std::vector<PortMapping> decode_ports(const Json& json) {
  std::vector<PortMapping> ports;
  for (const Json& port : json.items()) {
    const auto number = [&](const char* key) { return static_cast<std::uint16_t>(port[key].natural()); };
    ports.push_back({port["address"].string(), number("first_host_port"), number("last_host_port"),
                     number("guest_port"), number("host_port")});
  }
  return ports;
}

}  // namespace

std::string_view name_of(State state) { return kStateNames.at(static_cast<std::size_t>(state)); }

State parse_state(std::string_view name) {
  const auto* found = std::ranges::find(kStateNames, name);
  if (found == kStateNames.end()) {
    throw Error(Exit::usage, name, "not a state", "created, running, paused, suspended, stopped or failed");
  }
  return static_cast<State>(found - kStateNames.begin());
}

void check_name(std::string_view name, std::string_view kind) {
  if (name.empty() || name.size() > 63 || name.front() == '-' || name.back() == '-' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string_view::npos) {
    throw Error(Exit::usage, cat('\'', name.substr(0, 80), '\''), cat("not a valid ", kind),
                "use up to 63 of a-z, 0-9 and inner hyphens");
  }
}

Json encode_process(const ProcessId& process) {
  return Json::object({{"pid", process.pid}, {"start", process.start_ticks}, {"boot", process.boot}});
}

ProcessId decode_process(const Json& json) {
  return {static_cast<pid_t>(json["pid"].integer()), json["start"].natural(), json["boot"].string()};
}

Json Machine::to_json() const {
  Json json = Json::object({{"cpus", cpus}, {"memory", memory_bytes}, {"disk", disk_bytes}});
  // Left out otherwise, since the digests of templates cover this.
  if (caches > 0) json.set("caches", caches).set("cache_size", cache_bytes);
  if (image_drive) json.set("image_drive", true);
  return json;
}

Machine Machine::from_json(const Json& json) {
  return {static_cast<unsigned>(json["cpus"].natural()),
          json["memory"].natural(),
          json["disk"].natural(),
          static_cast<unsigned>(json["caches"].natural_or(0)),
          json["cache_size"].natural_or(0),
          json["image_drive"].boolean_or(false)};
}

Json Limits::to_json() const {
  return Json::object({{"drive_operations", drive_operations_per_second},
                       {"drive_bytes", drive_bytes_per_second},
                       {"net_bytes", net_bytes_per_second}});
}

Limits Limits::from_json(const Json& json) {
  return {json["drive_operations"].natural(), json["drive_bytes"].natural(), json["net_bytes"].natural()};
}

std::vector<std::string> CommandDefaults::argv() const {
  std::vector<std::string> words = entrypoint;
  words.insert(words.end(), cmd.begin(), cmd.end());
  return words;
}

Json CommandDefaults::to_json() const {
  Json json = Json::object({{"env", convert(env, escape_bytes)},
                            {"workdir", escape_bytes(workdir)},
                            {"user", escape_bytes(user)}});
  // A template's digest covers this text, and those of the first release must keep theirs.
  if (!entrypoint.empty()) json.set("entrypoint", encode_words(entrypoint));
  if (!cmd.empty()) json.set("cmd", encode_words(cmd));
  return json;
}

CommandDefaults CommandDefaults::from_json(const Json& json) {
  return {convert(json["env"].string_map(), unescape_bytes), unescape_bytes(json["workdir"].string_or("")),
          unescape_bytes(json["user"].string_or("")), decode_words(json["entrypoint"]),
          decode_words(json["cmd"])};
}

bool Gateway::alive() const { return std::ranges::all_of(processes, &ProcessId::alive); }

bool Gateway::stalled() const { return std::ranges::any_of(processes, &ProcessId::stopped); }

std::string Record::template_object() const {
  return "template-" + template_digest.substr(template_digest.find(':') + 1);
}

Json Record::to_json() const {
  Json json = Json::object({
      {"v", kRecordVersion},
      {"id", id},
      {"name", name},
      {"family", family},
      {"parent", parent},
      {"machine_id", machine_id},
      {"labels", convert(labels, escape_bytes)},
      {"state", name_of(state)},
      {"reason", reason},
      {"generation", generation},
      {"lifecycle", encode(lifecycle)},
      {"cuts", cuts},
      {"timeline", timeline},
      {"template", Json::object({{"name", template_name}, {"digest", template_digest}})},
      {"machine", machine.to_json()},
      {"limits", limits.to_json()},
      {"cold", cold},
      {"command", command.to_json()},
      {"created_at", created_at},
      {"idle_limit", idle_limit.count()},
      {"pool", pool},
      {"snapshots", encode(snapshots)},
      {"peer", escape_bytes(peer)},
      {"gateway_env", gateway_env},
  });
  if (!tenant.empty()) json.set("tenant", tenant);
  if (!request_id.empty()) json.set("request_id", request_id);
  if (idle_ttl) json.set("idle_ttl", idle_ttl->count());
  if (!public_ports.empty()) json.set("public_ports", Json::array_of(public_ports));
  if (ingress) json.set("ingress", ingress->to_json());
  if (timer) json.set("timer", timer->to_json().set("alarm", timer->alarm ? encode(*timer->alarm) : Json()));
  if (!caches.empty()) json.set("caches", encode(caches));
  if (expires_at) json.set("expires_at", *expires_at);
  if (keep_for) json.set("keep_for", keep_for->count());
  if (owner) json.set("owner", encode(*owner));
  if (exit_code) json.set("exit_code", *exit_code);
  if (gateway) json.set("gateway", encode(*gateway));
  if (vm) json.set("vm", encode(*vm));
  if (!ports.empty()) json.set("ports", encode(ports));
  if (publisher) json.set("publisher", encode(*publisher));
  return json;
}

Record Record::from_json(const Json& json) {
  json.version(kRecordVersion);
  Record record{
      .id = json["id"].string(),
      .name = json["name"].string(),
      .tenant = json["tenant"].string_or(""),
      .request_id = json["request_id"].string_or(""),
      .family = json["family"].string(),
      .parent = json["parent"].string(),
      .machine_id = json["machine_id"].string(),
      .labels = convert(json["labels"].string_map(), unescape_bytes),
      .state = parse_state(json["state"].string()),
      .reason = json["reason"].string(),
      .generation = json["generation"].natural(),
      .lifecycle = decode_lifecycle(json["lifecycle"], json["created_at"].integer()),
      .cuts = json["cuts"].natural_or(0),
      .timeline = json["timeline"].natural(),
      .template_name = json["template"]["name"].string(),
      .template_digest = json["template"]["digest"].string(),
      .machine = Machine::from_json(json["machine"]),
      .limits = Limits::from_json(json["limits"]),
      .caches = decode_caches(json["caches"]),
      .cold = json["cold"].boolean(),
      .command = CommandDefaults::from_json(json["command"]),
      .created_at = json["created_at"].integer(),
      .idle_limit = std::chrono::seconds(json["idle_limit"].integer()),
      .pool = json["pool"].string(),
      .snapshots = decode_snapshots(json["snapshots"]),
      .peer = unescape_bytes(json["peer"].string()),
      .gateway_env = json["gateway_env"].string_map(),
      .ports = decode_ports(json["ports"]),
  };
  if (json.has("expires_at")) record.expires_at = json["expires_at"].integer();
  if (json.has("keep_for")) record.keep_for = std::chrono::seconds(json["keep_for"].integer());
  if (json.has("idle_ttl")) record.idle_ttl = std::chrono::seconds(json["idle_ttl"].integer());
  for (const Json& port : json["public_ports"].items())
    record.public_ports.insert(static_cast<std::uint16_t>(port.natural()));
  if (json.has("ingress")) record.ingress = Ingress::from_json(json["ingress"]);
  if (json.has("timer")) record.timer = Timer::from_json(json["timer"]);
  if (json["timer"].has("alarm")) record.timer->alarm = decode_process(json["timer"]["alarm"]);
  if (json.has("owner")) record.owner = decode_process(json["owner"]);
  if (json.has("exit_code")) record.exit_code = static_cast<int>(json["exit_code"].integer());
  if (json.has("gateway")) record.gateway = decode_gateway(json["gateway"]);
  if (json.has("vm")) record.vm = decode_vm(json["vm"]);
  if (json.has("publisher")) record.publisher = decode_process(json["publisher"]);
  return record;
}

}  // namespace space
