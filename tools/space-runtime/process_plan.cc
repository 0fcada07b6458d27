#include "space-runtime/process_plan.h"

#include <sys/resource.h>

#include <array>

#include "common/text.h"
#include "space-runtime/refusal.h"

namespace space::runtime {
namespace {

// In the kernel's order.
constexpr std::string_view kCapabilities =
    "CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE "
    "NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT "
    "SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE "
    "AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ "
    "PERFMON BPF CHECKPOINT_RESTORE";
constexpr std::string_view kRlimits =
    "CPU FSIZE DATA STACK CORE RSS NPROC NOFILE MEMLOCK AS LOCKS SIGPENDING MSGQUEUE NICE RTPRIO RTTIME";
// The guest's fs.nr_open. Engines ask for their own limit, which under systemd is a billion.
constexpr std::uint64_t kMostOpenFiles = 1U << 20U;

std::size_t number_of(const Json& name, std::string_view prefix, std::string_view names) {
  const std::vector<std::string_view> known = split(names, ' ');
  const auto found =
      std::ranges::find(known, name.string(), [&](std::string_view each) { return cat(prefix, each); });
  if (found == known.end()) name.reject(cat(name.string(), " is unknown"));
  return found - known.begin();
}

Json capabilities_of(const Json& sets) {
  const auto mask = [&](const char* set) {
    std::uint64_t bits = 0;
    for (const Json& name : sets[set].items())
      bits |= std::uint64_t{1} << number_of(name, "CAP_", kCapabilities);
    return bits;
  };
  Json masks = Json::object();
  for (const char* set : {"bounding", "effective", "permitted", "inheritable"}) masks.set(set, mask(set));
  // The kernel has no other ambient ones, though engines have long asked for them.
  return masks.set("ambient", mask("ambient") & mask("permitted") & mask("inheritable"));
}

Json rlimits_of(const Json& limits) {
  Json list = Json::array();
  for (const Json& limit : limits.items()) {
    const std::size_t resource = number_of(limit["type"], "RLIMIT_", kRlimits);
    const auto value = [&](const char* key) {
      const auto number = parse_number(limit[key].dump());  // Json has no room for RLIM_INFINITY
      if (!number) limit[key].reject("expected a number that is not negative");
      return resource == RLIMIT_NOFILE ? std::min(*number, kMostOpenFiles) : *number;
    };
    list.push(Json::object(
        {{"name", limit["type"]}, {"resource", resource}, {"soft", value("soft")}, {"hard", value("hard")}}));
  }
  return list;
}

// An engine's own profile guards the host's kernel, and the VM takes its place. Any other has a purpose that
// we cannot know.
void check_profiles(const Json& process) {
  const auto require = [&](const char* key, std::initializer_list<std::string_view> defaults) {
    const std::string profile = process[key].string_or("");
    if (profile.empty() ||
        std::ranges::any_of(defaults, [&](auto part) { return profile.find(part) != std::string::npos; }))
      return;
    refuse(process[key].place(), cat("the host's profile ", profile, " cannot be applied in a microVM"));
  };
  require("apparmorProfile", {"unconfined", "docker-default", "cri-containerd.apparmor.d",
                              "containers-default", "crio-default", "nerdctl-default"});
  require("selinuxLabel", {":container_t:", ":container_kvm_t:", ":spc_t:"});
}

std::vector<std::string> texts_in(const Json& list) {
  std::vector<std::string> texts = list.strings();
  if (join(texts, "").find('\0') != std::string::npos) list.reject("has a NUL byte");
  return texts;
}

Json id_in(const Json& id) {
  if (id.natural_or(0) >= UINT32_MAX) id.reject("is too large");
  return id.natural_or(0);
}

}  // namespace

ProcessPlan ProcessPlan::of(const Json& process) {
  refuse_members(process, {"scheduler", "ioPriority", "execCPUAffinity"});
  check_profiles(process);
  Command command{.argv = texts_in(process["args"]),
                  .environment = texts_in(process["env"]),
                  .workdir = is_set(process["cwd"]) ? process["cwd"].string() : "/"};
  if (command.argv.empty()) process["args"].reject("is empty");
  if (!command.workdir.starts_with('/')) process["cwd"].reject("is not an absolute path");
  if (process["terminal"].boolean_or(false)) {
    const Json size = process["consoleSize"];
    command.terminal = {static_cast<std::uint16_t>(size["height"].natural_or(0)),
                        static_cast<std::uint16_t>(size["width"].natural_or(0))};
  }
  const Json user = process["user"];
  Json groups = Json::array();
  for (const Json& group : user["additionalGids"].items()) groups.push(id_in(group));
  Json plan = Json::object({{"uid", id_in(user["uid"])},
                            {"gid", id_in(user["gid"])},
                            {"groups", groups},
                            {"umask", user["umask"].natural_or(022)},
                            {"capabilities", capabilities_of(process["capabilities"])},
                            {"rlimits", rlimits_of(process["rlimits"])},
                            {"no_new_privileges", process["noNewPrivileges"].boolean_or(false)}});
  if (process.has("oomScoreAdj")) plan.set("oom_score_adj", process["oomScoreAdj"].integer());
  return {std::move(command), std::move(plan)};
}

}  // namespace space::runtime
