#include "space-runtime/resources.h"

#include <bit>
#include <thread>

#include "common/text.h"
#include "space-runtime/refusal.h"

namespace space::runtime {
namespace {

constexpr std::int64_t kDefaultPeriodUs = 100'000;
constexpr std::int64_t kMostCpus = 32;

std::int64_t number_in(const Json& value) { return value.is_null() ? 0 : value.integer(); }

// The guest's kernel and agent need some too. Each size has a base snapshot of its own, so there are only
// four sizes to each doubling.
std::uint64_t memory_for(std::uint64_t limit) {
  const std::uint64_t needed = std::max(limit + limit / 32 + 128 * kMiB, 256 * kMiB);
  const std::uint64_t step = std::bit_floor(needed) / 4;
  return (needed + step - 1) / step * step;
}

void refuse_the_rest(const Json& resources) {
  refuse_members(resources, {"blockIO", "network", "rdma"});
  refuse_members(resources["cpu"], {"cpus", "mems", "realtimeRuntime", "realtimePeriod"});
  refuse_members(resources["memory"], {"disableOOMKiller"});
  for (const char* key : {"kernel", "kernelTCP"}) {
    if (number_in(resources["memory"][key]) > 0) refuse_members(resources["memory"], {key});
  }
  // The kubelet gives each size a limit of 0, and a guest has none to give.
  for (const Json& pages : resources["hugepageLimits"].items()) refuse_members(pages, {"limit"});
}

}  // namespace

std::vector<std::string> limits_of(const Json& resources, std::uint64_t guest_memory_bytes) {
  refuse_the_rest(resources);
  const auto or_max = [](std::int64_t limit) { return limit > 0 ? cat(limit) : "max"; };
  const Json memory = resources["memory"];
  const Json cpu = resources["cpu"];
  StringMap files;
  // A guest has no swap, so every limit on that holds.
  if (const std::int64_t limit = number_in(memory["limit"]); limit != 0) files["memory.max"] = or_max(limit);
  if (std::cmp_greater(number_in(memory["limit"]), guest_memory_bytes)) {
    refuse(memory["limit"].place(),
           cat("is more than the VM's ", format_size(guest_memory_bytes), ", which cannot grow"));
  }
  if (const std::int64_t low = number_in(memory["reservation"]); low > 0) files["memory.low"] = cat(low);
  if (const std::int64_t shares = number_in(cpu["shares"]); shares > 0)
    files["cpu.weight"] = cat(1 + (std::clamp<std::int64_t>(shares, 2, 262144) - 2) * 9999 / 262142);
  if (is_set(cpu["quota"]))
    files["cpu.max"] =
        cat(or_max(cpu["quota"].integer()), is_set(cpu["period"]) ? cat(' ', cpu["period"].text()) : "");
  if (is_set(cpu["burst"])) files["cpu.max.burst"] = cpu["burst"].text();
  if (is_set(cpu["idle"])) files["cpu.idle"] = cpu["idle"].text();
  if (const std::int64_t tasks = number_in(resources["pids"]["limit"]); tasks != 0)
    files["pids.max"] = or_max(tasks);
  for (const auto& [file, value] : resources["unified"].members()) {
    if (file.find_first_of("/=") != std::string::npos ||
        !(file.starts_with("cpu.") || file.starts_with("memory.") || file.starts_with("pids.")))
      refuse(value.place(), "is not a file of the guest's cpu, memory or pids controller");
    files[file] = value.string();
  }
  return to_assignments(files);
}

bool allows_all_devices(const Json& resources) {
  // Memory devices, terminals, and fuse or tun. They are the same in the guest.
  constexpr std::array<std::int64_t, 4> kOrdinaryMajors{1, 5, 10, 136};
  bool all = false;
  for (const Json& rule : resources["devices"].items()) {
    const bool allows = rule["allow"].boolean_or(false);
    const bool is_wildcard = !rule.has("major") || rule["major"].integer() < 0;
    if (rule["access"].string_or("rwm") == "m") continue;  // a node that cannot be opened is harmless
    if (is_wildcard && rule["type"].string_or("a") != "c" && rule["type"].string_or("a") != "b") {
      all = allows;
    } else if (allows ? !all &&
                            (is_wildcard || std::ranges::count(kOrdinaryMajors, rule["major"].integer()) == 0)
                      : all) {
      refuse(rule.place(), "is a rule for the host's devices, which a microVM does not have");
    }
  }
  return all;
}

Ceiling Ceiling::of_container(const Json& config) {
  const Json resources = config["linux"]["resources"];
  return {number_in(resources["memory"]["limit"]), number_in(resources["cpu"]["quota"]),
          number_in(resources["cpu"]["period"])};
}

Ceiling Ceiling::of_pod(const Json& config, bool cgroup_has_limit) {
  const auto sum = [&](const char* name) {
    const std::string text = config["annotations"][cat("io.kubernetes.cri.sandbox-", name)].string_or("");
    return static_cast<std::int64_t>(parse_number(text).value_or(0));
  };
  return {sum("memory"), sum("cpu-quota"), sum("cpu-period"), cgroup_has_limit};
}

Machine machine_for(const Ceiling& ceiling, const Settings& settings) {
  Machine machine;
  if (const auto text = settings("SPACE_RUNTIME_CPUS"))
    machine.cpus = static_cast<unsigned>(parse_count(*text, "SPACE_RUNTIME_CPUS", 1, kMostCpus));
  if (const auto text = settings("SPACE_RUNTIME_MEMORY"))
    machine.memory_bytes = parse_size(*text, "SPACE_RUNTIME_MEMORY");
  if (const auto text = settings("SPACE_RUNTIME_DISK"))
    machine.disk_bytes = parse_size(*text, "SPACE_RUNTIME_DISK");
  if (ceiling.memory_bytes > 0)
    machine.memory_bytes = memory_for(std::min<std::uint64_t>(ceiling.memory_bytes, kLargestSize) +
                                      (ceiling.covers_all ? 0 : machine.memory_bytes));
  if (ceiling.cpu_quota_us > 0) {
    const std::int64_t cpus = 1 + (ceiling.cpu_quota_us - 1) /
                                      (ceiling.cpu_period_us > 0 ? ceiling.cpu_period_us : kDefaultPeriodUs);
    const std::int64_t most = std::clamp<std::int64_t>(std::thread::hardware_concurrency(), 1, kMostCpus);
    machine.cpus =
        std::max(static_cast<unsigned>(std::min(cpus, most)), ceiling.covers_all ? 1 : machine.cpus);
  }
  return machine;
}

}  // namespace space::runtime
