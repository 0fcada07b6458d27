// space-gateway: starts a sandbox's egress gateway, or brings a running one up to date.
#include <sys/prctl.h>

#include "cli/tool.h"
#include "common/file.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "gateway_state/configure.h"
#include "gateway_state/control.h"
#include "pipe/spec_flags.h"
#include "pipe/step.h"
#include "sandbox/netns.h"
#include "sandbox/teardown.h"
#include "space-gateway/launch.h"
#include "space-gateway/passed_secrets.h"
#include "tenant/allowance.h"

namespace space {
namespace {

// What the flags ask for, checked before any sandbox is touched.
struct Wishes {
  EgressSpec spec;
  std::optional<Uplink> uplink;
  bool no_wait = false;
  std::vector<PassedSecret> secrets = take_secrets(spec.secrets);
};

// The flags lie over what space-create has asked for.
void configure(Record& record, const GatewayFiles& files, const Wishes& wishes) {
  const EgressSpec spec = pending_request(files).beneath(wishes.spec);
  const Policy policy = spec.applied_to(spec.policy ? Policy() : load_policy(files));
  const std::optional<LocalSettings> stored = LocalSettings::load(files.local_settings());
  LocalSettings settings = stored ? *stored : LocalSettings::of_host(files.root());
  if (wishes.uplink) settings.uplink = wishes.uplink;
  for (const std::uint16_t port : spec.host_ports) require_host_port(files.root(), port);
  settings.host_ports.insert(spec.host_ports.begin(), spec.host_ports.end());
  for (Link link : spec.links) {
    link.sandbox = resolve_sandbox(files.root().of_tenant(record.tenant), link.sandbox);
    settings.links[link.port] = link;
  }
  for (const auto& [port, link] : settings.links) {
    if (settings.host_ports.contains(port))
      throw Error(Exit::usage, cat("port ", port), "is given to both --link and --host-port");
  }
  check_settings(settings, policy);
  store_secrets(files, policy, take_secrets(spec.secrets, wishes.secrets));
  store_secrets(files, policy, take_secrets(rules_with_values(policy, spec.secrets)));
  require_passed_secrets(files, policy, record);

  // A new sandbox has nothing to lose yet and a user who waits, so its monitor does the syncing afterwards.
  const Durability survives = stored ? Durability::power_loss : Durability::crash;
  make_directories(files.directory());
  if (settings != stored) settings.save(files.local_settings(), survives);
  store_policy(files, record, policy, survives);
  clear_request(files);
  // The monitor only renews this file's time.
  if (const std::string activity = files.root().activity_path(record.id); !exists(activity)) touch(activity);
}

void start(Step& step, const GatewayFiles& files, const Fd& netns, bool no_wait) {
  Record& record = step.record();
  release_gateway(step.sandbox());
  Rollback stop([&] { release_gateway(step.sandbox()); });
  if (record.vm && !files.has_authority()) record.vm->trusts_gateway = false;
  record.gateway = {.processes = launch_gateway(files, netns), .ca = files.ca_certificate()};
  if (no_wait && !record.has_vm()) {
    step.pass_on(kGatewayStarting);
  } else {
    await_gateway(files);
  }
  stop.commit();
}

// False if the gateway has ended or hangs. It keeps nothing that a new one would lack.
bool reload(const Record& record, const GatewayFiles& files) {
  const Deadline deadline = 60s;
  try {
    return ask_monitor(files, kReload, deadline);
  } catch (const Error& error) {
    if (!deadline.passed()) throw;
    warn(cat(record.title(), ": starting another gateway: ", error.what()));
    return false;
  }
}

void up(Step& step, const Wishes& wishes) {
  Record& record = step.record();
  step.follow(Direction::up);
  const Fd netns = open_netns(step.root(), record.id);
  const GatewayFiles files = files_of(step.root(), record);
  configure(record, files, wishes);
  const bool runs = record.gateway && record.gateway->alive() && !record.gateway->stalled();
  if (!runs || !files.has_authority() || !reload(record, files)) start(step, files, netns, wishes.no_wait);
}

// These name a process and a file of this host, and so are no part of a spec.
struct UplinkFlags {
  std::optional<std::string> pid, resolv_conf;

  std::optional<Uplink> parse() const {
    if (resolv_conf && !pid) throw Error(Exit::usage, "--resolv-conf", "needs --uplink");
    if (!pid) return std::nullopt;
    return Uplink{ProcessId::of(static_cast<pid_t>(parse_count(*pid, "--uplink", 1, INT_MAX))),
                  resolv_conf ? real_path(*resolv_conf) : "/etc/resolv.conf"};
  }
};

int up_all(const StepOptions& options, const EgressFlags& flags, const UplinkFlags& uplink, bool no_wait) {
  const Root root = open_root(options);
  std::optional<Wishes> wishes;
  try {
    wishes = Wishes{flags.parse(), uplink.parse(), no_wait};
  } catch (const Error& error) {
    // Each descriptor carries the failure on, so that what earlier steps made can be unwound.
    if (const int status = run_steps(root, options, [&](Step&) { throw error; }); status != 0) return status;
    throw;
  }
  return run_steps(root, options, [&](Step& step) { up(step, *wishes); });
}

void down(Step& step) {
  // A snapshot trusts this CA, and the monitor may not have come to sync it.
  if (step.follow(Direction::down) == State::suspended) files_of(step.root(), step.record()).sync();
  release_gateway(step.sandbox());
}

int gateway_main(int argc, char** argv) {
  CommandLine command_line("Start each sandbox's egress gateway. Exit 0 means that traffic flows.",
                           {"space-create | space-net | space-gateway --allow example.org | space-jail",
                            "space-gateway dev --secret GITHUB_TOKEN@api.github.com/repos",
                            "space-list a | space-jail down | space-gateway down | space-net down"});
  StepOptions options;
  EgressFlags flags;
  UplinkFlags uplink;
  bool check_only = false;
  bool no_wait = false;
  options.add_to(command_line);
  flags.add_to(command_line);
  command_line.option("--uplink", "PID", uplink.pid, "dial from the network namespace of this process");
  command_line.option("--resolv-conf", "FILE", uplink.resolv_conf, "the name servers to ask from there");
  command_line.flag("--no-wait", no_wait,
                    "leave the wait for a new gateway to space-jail, which has work to do meanwhile");
  command_line.flag("--check", check_only, "only check the flags and the policy file");
  CommandLine down_verb = command_line.verb("down", "stop the gateway; its policy stays");
  options.add_to(down_verb);
  command_line.parse(argc, argv);

  if (down_verb.given()) {
    if (flags != EgressFlags{} || uplink.parse() || check_only || no_wait)
      throw Error(Exit::usage, "down", "takes no options but -q");
    options.gone_is_done = true;
    return run_steps(open_root(options), options, down);
  }
  check(prctl(PR_SET_DUMPABLE, 0), "forbid core dumps");
  if (!check_only) return up_all(options, flags, uplink, no_wait);
  take_secrets(flags.parse().secrets);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::gateway_main(argc, argv); }, {.in_pipeline = true});
}
