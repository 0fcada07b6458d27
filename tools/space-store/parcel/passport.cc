#include "parcel/passport.h"

#include <algorithm>

#include "common/error.h"
#include "common/text.h"

namespace space {
namespace {

// The end of the year 9999, past which a time cannot be printed.
// A record has to fit in a descriptor.
constexpr std::size_t kMaxLabelBytes = 128 * kKiB;

std::uint64_t within(const Json& json, std::uint64_t least, std::uint64_t most) {
  const std::uint64_t value = json.natural();
  if (value < least || value > most) json.reject(cat("expected from ", least, " to ", most));
  return value;
}

std::int64_t checked_time(const Json& json) {
  return static_cast<std::int64_t>(within(json, 0, kLatestTime));
}

std::uint64_t whole_mebibytes(const Json& json, std::uint64_t least) {
  if (json.natural() % kMiB != 0) json.reject("expected whole mebibytes");
  return within(json, least, kLargestSize);
}

std::string checked_hex(const Json& json, std::size_t digits) {
  if (!is_hex(json.string(), digits)) json.reject(cat("expected ", digits, " hexadecimal digits"));
  return json.string();
}

std::string checked_word(const Json& json, std::string text, std::size_t longest, std::string_view marks) {
  const auto allowed = [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string_view::npos;
  };
  if (text.empty() || text.size() > longest || text.front() == '-' || !std::ranges::all_of(text, allowed)) {
    json.reject(cat("expected up to ", longest, " of letters, digits and ", marks));
  }
  return text;
}

void require_text(const Json& json, std::string_view text) {
  if (text.find('\0') != std::string_view::npos) json.reject("has a NUL byte");
}

void require_assignments(const Json& json, const StringMap& assignments) {
  for (const auto& [key, value] : assignments) {
    if (key.empty() || key.find('=') != std::string::npos) json.reject("has a key that is empty, or has '='");
    require_text(json, key + value);
  }
}

CommandDefaults checked_command(const Json& json) {
  CommandDefaults command = CommandDefaults::from_json(json);
  require_assignments(json["env"], command.env);
  require_text(json, command.workdir + command.user);
  return command;
}

StringMap checked_labels(const Json& json) {
  if (json.dump().size() > kMaxLabelBytes) json.reject("too long");
  StringMap labels;
  for (const auto& [key, value] : json.string_map()) labels[unescape_bytes(key)] = unescape_bytes(value);
  require_assignments(json, labels);
  return labels;
}

Limits checked_limits(const Json& json) {
  return {within(json["drive_operations"], 0, 100'000'000), within(json["drive_bytes"], 0, 64 * kGiB),
          within(json["net_bytes"], 0, 64 * kGiB)};
}

// What comes from elsewhere never replaces a cache of this host.
std::vector<CacheMount> checked_caches(const Json& json, const Machine& machine) {
  std::vector<CacheMount> mounts;
  for (const Json& each : json.items()) mounts.push_back(CacheMount::parse(each.string(), each.place()));
  check_cache_mounts(mounts, json.place());
  if (mounts.size() != machine.caches) json.reject("not as many as the machine has drives for");
  return never_kept(std::move(mounts));
}

Record checked_record(const Json& json) {
  const State state = json.has("resume") ? State::suspended : State::stopped;
  Record record{.name = json["name"].string(),
                .family = checked_hex(json["family"], 16),
                .machine_id = checked_hex(json["machine_id"], 32),
                .labels = checked_labels(json["labels"]),
                .state = state,
                .lifecycle = {.aim = state, .finished = true},
                .template_name = checked_word(json["template"], json["template"].string(), 255, "._-:"),
                .machine = checked_machine(json["machine"]),
                .limits = checked_limits(json["limits"]),
                .command = checked_command(json["command"]),
                .created_at = checked_time(json["created_at"]),
                .idle_limit = std::chrono::seconds(checked_time(json["idle_limit"]))};
  check_name(record.name);
  record.caches = checked_caches(json["caches"], record.machine);
  if (json.has("expires_at")) record.expires_at = checked_time(json["expires_at"]);
  if (json.has("exit_code")) record.exit_code = static_cast<int>(within(json["exit_code"], 0, 255));
  return record;
}

}  // namespace

bool is_hex(std::string_view text, std::size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

Machine checked_machine(const Json& json) {
  Machine machine{static_cast<unsigned>(within(json["cpus"], 1, 32)),
                  whole_mebibytes(json["memory"], 128 * kMiB), within(json["disk"], 16 * kMiB, kLargestSize)};
  if (json.has("caches")) {
    machine.caches = static_cast<unsigned>(within(json["caches"], 1, kMostCaches));
    machine.cache_bytes = whole_mebibytes(json["cache_size"], 128 * kMiB);
  }
  return machine;
}

Json Passport::to_json() const {
  Json labels = Json::object();
  for (const auto& [key, value] : record.labels) labels.set(escape_bytes(key), escape_bytes(value));
  Json marks = Json::object();
  for (const auto& [tag, mark] : checkpoints) {
    marks.set(tag, Json::object({{"snapshot", mark.snapshot}, {"time", mark.time}}));
  }
  Json json = Json::object({{"name", record.name},
                            {"family", record.family},
                            {"machine_id", record.machine_id},
                            {"labels", labels},
                            {"template", record.template_name},
                            {"machine", record.machine.to_json()},
                            {"limits", record.limits.to_json()},
                            {"command", record.command.to_json()},
                            {"created_at", record.created_at},
                            {"idle_limit", record.idle_limit.count()},
                            {"snapshots", snapshots},
                            {"checkpoints", marks}});
  if (!record.caches.empty()) json.set("caches", texts_of(record.caches));
  if (resume) json.set("resume", *resume);
  if (record.expires_at) json.set("expires_at", *record.expires_at);
  if (record.exit_code) json.set("exit_code", *record.exit_code);
  return json;
}

Passport Passport::from_json(const Json& json) {
  Passport passport{checked_record(json), within(json["snapshots"], 0, kMostCheckpoints + 1)};
  const auto snapshot = [&](const Json& index) {
    if (index.natural() >= passport.snapshots) index.reject("there is no such snapshot");
    return index.natural();
  };
  if (json.has("resume")) passport.resume = snapshot(json["resume"]);
  for (const auto& [tag, mark] : json["checkpoints"].members()) {
    if (passport.checkpoints.size() == kMostCheckpoints) json["checkpoints"].reject("too many");
    passport.checkpoints[checked_word(mark, tag, 63, "._-")] = {snapshot(mark["snapshot"]),
                                                                checked_time(mark["time"])};
  }
  return passport;
}

}  // namespace space
