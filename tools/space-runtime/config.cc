#include "space-runtime/config.h"

#include <sched.h>
#include <sys/mount.h>

#include <set>

#include "common/text.h"
#include "space-runtime/process_plan.h"
#include "space-runtime/refusal.h"
#include "space-runtime/resources.h"

namespace space::runtime {
namespace {

struct Kind {
  const char* type;
  int flag;
  const char* hosts;  // what Kubernetes and Docker call the lack of it
};
constexpr Kind kKinds[] = {{"network", 0, "hostNetwork, or --network host"},
                           {"pid", CLONE_NEWPID, "hostPID, or --pid host"},
                           {"ipc", CLONE_NEWIPC, "hostIPC, or --ipc host"},
                           {"uts", CLONE_NEWUTS, "--uts host"},
                           {"mount", 0, "the host's mounts"}};

pid_t owner_of(const Json& path) {
  const std::string text = path.string();
  const auto parts = split(text, '/');
  const auto pid = parts.size() == 5 && parts[1] == "proc" ? parse_number(parts[2]) : std::nullopt;
  if (!pid) refuse(path.place(), cat(text, " is not the namespace of a container in the same microVM"));
  return static_cast<pid_t>(*pid);
}

std::vector<std::string> devices_of(const Json& devices) {
  const std::set<std::string> also_in_guest{"/dev/fuse", "/dev/kmsg", "/dev/net/tun"};
  std::set<std::string> paths{"/dev/null",   "/dev/zero",    "/dev/full",
                              "/dev/random", "/dev/urandom", "/dev/tty"};
  for (const Json& device : devices.items()) {
    const std::string path = device["path"].string();
    if (!paths.contains(path) && !also_in_guest.contains(path)) {
      refuse("the device " + path, "is the host's, and a microVM has none of those",
             "for --privileged, use --cap-add ALL; in containerd, set privileged_without_host_devices");
    }
    paths.insert(path);
  }
  return {paths.begin(), paths.end()};
}

// By their paths. The names of the machine are two of them.
StringMap sysctls_of(const Json& config) {
  StringMap files;
  for (const auto& [key, value] : config["linux"]["sysctl"].members()) {
    std::string path = key;
    if (path.find('/') == std::string::npos) std::ranges::replace(path, '.', '/');
    if (path.find("..") != std::string::npos) value.reject("is not the name of a setting");
    files["/proc/sys/" + path] = value.string();
  }
  for (const char* name : {"hostname", "domainname"}) {
    if (is_set(config[name])) files[cat("/proc/sys/kernel/", name)] = config[name].string();
  }
  return files;
}

// "a-b.slice:prefix:name" is a.slice/a-b.slice/prefix-name.scope.
std::string systemd_path(const Json& given) {
  const std::string text = given.string();
  const auto parts = split(text, ':');
  if (parts.size() != 3) given.reject("is not SLICE:PREFIX:NAME, as --systemd-cgroup needs");
  const std::string_view slice = parts[0].empty() ? "system.slice" : parts[0];
  std::string path;
  for (std::size_t dash = 0; (dash = slice.find('-', dash + 1)) != std::string_view::npos;)
    path += cat(slice.substr(0, dash), ".slice/");
  return cat(path, slice == "-.slice" ? "" : slice, '/', parts[1], '-', parts[2], ".scope");
}

}  // namespace

Namespaces Namespaces::of(const Json& config) {
  std::map<std::string, Json> paths;
  for (const Json& each : config["linux"]["namespaces"].items())
    paths.emplace(each["type"].string(), each["path"]);
  Namespaces namespaces;
  for (const Kind& kind : kKinds) {
    const auto node = paths.extract(kind.type);
    if (!node) refuse(kind.hosts, cat("a microVM cannot share the host's ", kind.type, " namespace"));
    if (!is_set(node.mapped())) {
      namespaces.fresh |= kind.flag;
    } else if (node.key() == "network") {
      namespaces.network = node.mapped().string();
    } else if (kind.flag != 0) {
      namespaces.shared[owner_of(node.mapped())] |= kind.flag;
    } else {
      refuse(node.mapped().place(), "a mount namespace cannot be shared");
    }
  }
  // Every container has a cgroup namespace of its own, and the guest's clocks are not the host's.
  for (const auto& [type, path] : paths) {
    if ((type != "cgroup" && type != "time") || is_set(path))
      refuse(cat("the ", type, " namespace"), "cannot be honoured in a microVM");
  }
  return namespaces;
}

Json guest_config(const Json& config, const Mounts& mounts) {
  const Json system = config["linux"];
  refuse_members(config, {"windows", "solaris", "vm", "zos"});
  refuse_members(system, {"uidMappings", "gidMappings", "timeOffsets", "intelRdt", "personality",
                          "netDevices", "memoryPolicy"});
  if (system["rootfsPropagation"].string_or("").ends_with("shared"))
    refuse_members(system, {"rootfsPropagation"});
  const unsigned long flags = (config["root"]["readonly"].boolean_or(false) ? MS_RDONLY : 0) |
                              (allows_all_devices(system["resources"]) ? 0 : MS_NODEV);
  return Json::object({{"root", Json::object({{"path", "root"}, {"flags", flags}})},
                       {"mounts", mounts.plan},
                       {"cwd", ProcessPlan::of(config["process"]).command.workdir},
                       {"namespaces", Namespaces::of(config).fresh & ~CLONE_NEWPID},
                       {"devices", devices_of(system["devices"])},
                       {"sysctl", sysctls_of(config)},
                       {"masked_paths", system["maskedPaths"].strings()},
                       {"readonly_paths", system["readonlyPaths"].strings()}});
}

std::string cgroup_of(const Json& config, const std::string& id, bool is_systemd) {
  const Json given = config["linux"]["cgroupsPath"];
  is_systemd |= given.string_or("").find(".slice:") != std::string::npos;
  const std::string path = !is_set(given) ? "space-runtime/" + id
                           : is_systemd   ? systemd_path(given)
                                          : given.string();
  std::vector<std::string> names;
  for (const std::string_view name : split(path, '/')) {
    if (name == "..") given.reject("has ..");
    if (!name.empty() && name != ".") names.emplace_back(name);
  }
  if (names.empty()) given.reject("is the top of the hierarchy");
  return join(names, "/");
}

}  // namespace space::runtime
