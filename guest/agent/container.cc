#include "agent/container.h"

#include <grp.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "agent/account.h"
#include "agent/container_mounts.h"
#include "agent/container_trust.h"
#include "agent/launch.h"
#include "agent/trust_variables.h"
#include "common/error.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr unsigned kMostCapabilities = 64;

Fd open_process(pid_t pid) {
  Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) throw Error(Exit::conflict, {}, "container not running");
  return process;
}

void set_capabilities(const Json& sets) {
  const auto half = [&](unsigned shift) {
    const auto of = [&](const char* set) { return static_cast<__u32>(sets[set].natural() >> shift); };
    return __user_cap_data_struct{of("effective"), of("permitted"), of("inheritable")};
  };
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
  std::array data{half(0), half(32)};
  check(syscall(SYS_capset, &header, data.data()), "set the capabilities");
  const std::uint64_t ambient = sets["ambient"].natural();
  for (unsigned number = 0; number < kMostCapabilities; ++number) {
    if ((ambient >> number & 1U) != 0)
      check(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0), "set the ambient capabilities");
  }
}

sigset_t start_signal() {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGCONT);
  return set;
}

}  // namespace

Container::Container(const Containment& containment)
    : containment_(containment),
      plan_(Json::parse(containment.plan, "the plan")),
      bundle_(plan_["bundle"].string()) {
  for (const Json& each : plan_["joins"].items())
    joins_.emplace_back(open_process(static_cast<pid_t>(each["pid"].natural())),
                        each["namespaces"].natural());
}

// Returns whether any of those are shared.
bool Container::join(int wanted) const {
  bool any = false;
  for (const auto& [process, namespaces] : joins_) {
    if ((namespaces & wanted) == 0) continue;
    check(setns(process.get(), namespaces & wanted), "join the container's namespaces");
    any = true;
  }
  return any;
}

pid_t Container::fork(const std::function<pid_t(std::uint64_t)>& clone) const {
  const Fd agent = open_process(getpid());
  if (!join(CLONE_NEWPID)) return clone(CLONE_NEWPID);
  Rollback go_back([&] { check(setns(agent.get(), CLONE_NEWPID), "leave the container's namespace"); });
  const pid_t child = clone(0);
  if (child == 0) go_back.commit();
  return child;
}

void Container::set_environment(const Command& command) const {
  const ContainerRoot root(bundle_);
  const Json process = Json::object({{"env", command.environment}, {"cwd", command.workdir}});
  StringMap variables = parse_variables(with_trust_variables(process, bundle_, root)["env"].strings());
  if (variables["HOME"].empty())
    variables["HOME"] = find_account(cat(uid()), root.read("/etc/passwd"), {}).home;
  clearenv();
  for (const auto& [name, value] : variables)
    check(setenv(name.c_str(), value.c_str(), 1), "set the variable", name);
}

void Container::join_namespaces() const {
  check(prctl(PR_SET_DUMPABLE, 0), "hide the process");
  if (plan_.has("oom_score_adj"))
    write_kernel_file("/proc/self/oom_score_adj", cat(plan_["oom_score_adj"].integer()));
  join(~CLONE_NEWPID);
}

void Container::enter(const Command& command) const {
  if (is_first())
    make(Json::parse(read_file(bundle_ + "/config.json"), "config.json"), command.terminal.has_value());
  check(chdir(command.workdir.c_str()), "enter the directory", command.workdir);
  for (const Json& each : plan_["rlimits"].items()) {
    const rlimit limit{static_cast<rlim_t>(each["soft"].integer()),
                       static_cast<rlim_t>(each["hard"].integer())};
    check(setrlimit(static_cast<int>(each["resource"].natural()), &limit), "set", each["name"].string());
  }
  umask(static_cast<mode_t>(plan_["umask"].natural()));
  // Without no_new_privileges, a filter takes CAP_SYS_ADMIN to load.
  plan_["no_new_privileges"].boolean()
      ? void(check(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "forbid new privileges"))
      : load_filter();
  drop_privileges();
}

void Container::make(const Json& config, bool has_terminal) const {
  check(unshare(static_cast<int>(config["namespaces"].natural()) | CLONE_NEWCGROUP), "make the namespaces");
  for (const auto& [path, value] : config["sysctl"].string_map()) write_kernel_file(path, value);
  enter_container_root(bundle_, config, has_terminal);
}

void Container::drop_privileges() const {
  const Json sets = plan_["capabilities"];
  const std::uint64_t bounding = sets["bounding"].natural();
  for (unsigned number = 0; number < kMostCapabilities; ++number) {
    if ((bounding >> number & 1U) != 0 || prctl(PR_CAPBSET_DROP, number) == 0) continue;
    if (errno != EINVAL) throw Error::from_errno("drop a capability", {});
    break;  // the kernel has no more
  }
  std::vector<gid_t> groups;
  for (const Json& group : plan_["groups"].items()) groups.push_back(static_cast<gid_t>(group.natural()));
  check(prctl(PR_SET_KEEPCAPS, 1), "keep the capabilities");
  check(setgroups(groups.size(), groups.data()), "set the groups");
  check(setgid(static_cast<gid_t>(plan_["gid"].natural())), "set the group");
  check(setuid(uid()), "set the user");
  set_capabilities(sets);
}

void Container::load_filter() const {
  std::string code = containment_.filter;
  if (code.empty()) return;
  const sock_fprog program{static_cast<unsigned short>(code.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(code.data())};
  check(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, plan_["filter_flags"].natural_or(0), &program),
        "load the seccomp filter");
}

void Container::await_start(const std::function<void()>& ready) const {
  if (is_first()) {
    const sigset_t start = start_signal();
    sigprocmask(SIG_BLOCK, &start, nullptr);
    ready();
    check(TEMP_FAILURE_RETRY(sigwaitinfo(&start, nullptr)), "wait to be started");
    sigprocmask(SIG_UNBLOCK, &start, nullptr);
  }
  if (plan_["no_new_privileges"].boolean()) load_filter();
}

std::optional<std::string> find_executable(const std::string& name) {
  const auto can_run = [](const std::string& path, const struct stat& status) {
    return S_ISREG(status.st_mode) && faccessat(AT_FDCWD, path.c_str(), X_OK, 0) == 0;
  };
  struct stat status{};
  if (name.find('/') != std::string::npos) {
    if (stat(name.c_str(), &status) < 0 && errno != EACCES) return std::nullopt;
    if (!can_run(name, status)) throw Error(Exit::denied, cat("exec: \"", name, '"'), "permission denied");
    return name;
  }
  const char* own = std::getenv("PATH");
  for (const std::string_view directory : split(own != nullptr ? own : kDefaultPath, ':')) {
    std::string path = cat(directory.empty() ? "." : directory, '/', name);
    if (stat(path.c_str(), &status) == 0 && can_run(path, status)) return path;
  }
  return std::nullopt;
}

}  // namespace space::agent
