#include "cli/tool.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"
#include "gateway_state/configure.h"
#include "gateway_state/egress_spec.h"
#include "pipe/step.h"
#include "sandbox/assignments.h"
#include "sandbox/drives.h"
#include "sandbox/reserves.h"
#include "sandbox/teardown.h"
#include "snapshot/capture.h"
#include "snapshot/snapshot.h"
#include "tenant/share.h"

namespace space {
namespace {

struct Request {
  std::uint64_t count;
  StringMap labels;
  std::int64_t deadline;
  std::optional<std::string> name;
};

Record child_of(const Record& parent, const Request& request) {
  Record child{.name = request.name.value_or(""),
               .tenant = parent.tenant,
               .family = parent.family,
               .parent = parent.id,
               .labels = parent.labels,
               .template_name = parent.template_name,
               .template_digest = parent.template_digest,
               .machine = parent.machine,
               .limits = parent.limits,
               .caches = never_kept(parent.caches),
               .command = parent.command,
               .idle_limit = parent.idle_limit,
               .expires_at = parent.expires_at,
               .snapshots = {.base = parent.snapshots.base},
               .gateway_env = parent.gateway_env,
               .ingress = parent.ingress};
  if (parent.timer) child.timer = parent.timer->unstarted();
  for (const auto& [key, value] : request.labels) child.labels[key] = value;
  if (!request.labels.empty()) check_labels(child.labels, "--label, with the parent's");
  return child;
}

void copy_gateway_state(const Sandbox& parent, const Sandbox& child) {
  for (const std::string& name : list_directory(parent.path("gateway"))) {
    // The parent's gateway is running, and may be replacing a file.
    const auto bytes = name.ends_with(".new") ? std::nullopt : read_if_exists(parent.path("gateway/" + name));
    if (!bytes) continue;
    make_directories(child.path("gateway"));
    replace_file(child.path("gateway/" + name), *bytes);
  }
}

// The disk is left for space-jail to clone, which does that for several children at once.
Json record_child(const Sandbox& parent, const Volume& volume, const Record& record) {
  Sandbox child = Sandbox::make(parent.root(), record);
  Rollback undo([&] { remove_sandbox(child); });
  record.name.empty()
      ? child.take_generated_name(parent.record().name.empty() ? parent.id() : parent.record().name)
      : child.take_name();
  for (const std::string& object :
       {record.template_object(), record.snapshots.base, record.snapshots.resume}) {
    if (!object.empty()) hold_object(child, volume, object);
  }
  copy_gateway_state(parent, child);
  lease_onward(child.record());
  child.save();
  undo.commit();
  return describe_rising(parent.root(), child.record());
}

// A child gets its parent's network, to which the tenant may have lost the right since.
void require_permission(const Root& root, const Record& parent) {
  if (root.tenant().empty()) return;
  const EgressSpec egress = EgressSpec::of(files_of(root, parent));
  const Policy policy = egress.applied_to({});
  if (permitted_policy(root, policy) != policy)
    throw Error(Exit::denied, parent.title(), "its policy lacks a denial that you must have by now",
                "set its policy again");
  for (const std::uint16_t port : egress.host_ports) require_host_port(root, port);
}

void fork_sandbox(Step& step, const Request& request) {
  Record child = child_of(step.record(), request);
  const Volume volume = Volume::open(step.root());
  Need need = Need::of_launch(child.machine);
  need.new_disks_bytes = request.count * capacity_of(child.machine);
  if (step.record().has_vm()) need.disk_bytes += capture_bytes(step.sandbox());
  require_permission(step.root(), step.record());
  admit(step.root(), share_of(child.machine, request.count));
  check_reserves(step.root(), volume, need);
  child.snapshots.resume = snapshot_of(step.sandbox(), volume, "forked");
  // Not held during the snapshot, which takes long.
  const auto turn = admit(step.root(), share_of(child.machine, request.count));
  for (std::uint64_t made = 0; made < request.count; ++made) {
    step.emit_instead(record_child(step.sandbox(), volume, child).set("deadline", request.deadline));
  }
}

// take_name() has the last word. This spares the parent a snapshot for nothing.
void check_name_is_free(const Root& root, const std::string& name) {
  const std::string full_name = Record{.name = name, .tenant = root.tenant()}.full_name();
  const auto holder = read_link(root.path("names/" + full_name));
  const auto record = holder ? read_record(root, *holder) : std::nullopt;
  if (record && record->full_name() == full_name)
    throw Error(Exit::conflict, name, "a sandbox of this name exists", "choose another name");
}

int dispatch(int argc, char** argv) {
  CommandLine command_line("Captures each sandbox once, and records children that go on from that instant.",
                           {"space-fork dev -n 16 | space-net | space-gateway | space-jail"});
  StepOptions options;
  std::string count = "1";
  std::string timeout = "240s";
  std::vector<std::string> labels;
  std::optional<std::string> name;
  command_line.option("--name", "NEW", name, "the name of the only child");
  command_line.option("-n,--count", "N", count, "children of each sandbox");
  command_line.option("--timeout", "DURATION", timeout, "time in which space-jail must have restored them");
  command_line.option("--label", "K=V", labels, "a label for the children, beside their parent's");
  options.add_to(command_line);
  command_line.parse(argc, argv);

  const Request request{parse_count(count, "-n", 1, 1024), parse_assignments(labels, "--label"),
                        unix_time() + (parse_duration(timeout, "--timeout") + 999ms) / 1s, name};
  if (name) check_name(*name);
  if (name && (request.count > 1 || options.names.size() > 1))
    throw Error(Exit::usage, "--name", "only one child can have it", "fork once for each name");
  const Root root = open_root(options);
  if (name) check_name_is_free(root, *name);
  return run_steps(root, options, [&](Step& step) { fork_sandbox(step, request); });
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::dispatch(argc, argv); }, {.in_pipeline = true});
}
