// space-create: records a new sandbox, and removes one. See space-create(1).
#include "cli/tool.h"
#include "common/file.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/setup.h"
#include "driver/verbs.h"
#include "gateway_state/configure.h"
#include "pipe/create_flags.h"
#include "pipe/step.h"
#include "provision/provision.h"
#include "provision/warm_pool.h"
#include "sandbox/reserves.h"
#include "sandbox/teardown.h"
#include "sandbox/template_command.h"
#include "tenant/share.h"

namespace space {
namespace {

// The gateway would refuse a policy too, but only once the sandbox has been made.
void require_permission(const Root& root, const Spec& spec) {
  if (root.tenant().empty()) return;
  permitted_policy(root, spec.egress.applied_to({}));
  for (const std::uint16_t port : spec.egress.host_ports) require_host_port(root, port);
  if (!spec.ports.empty()) require_grant(root, "publish", "-p");
  const auto is_raised = [&](std::uint64_t Limits::* rate) {
    return spec.limits.*rate == 0 || spec.limits.*rate > Limits().*rate;
  };
  if (is_raised(&Limits::drive_operations_per_second) || is_raised(&Limits::drive_bytes_per_second))
    require_grant(root, "drive-rates", "more than the default --drive-iops or --drive-rate");
}

void christen(Sandbox& sandbox) {
  Record& record = sandbox.record();
  record.name.empty() ? sandbox.take_generated_name(record.owner ? "run" : "box") : sandbox.take_name();
  lease_onward(record);
  if (!record.owner) return;
  // Before the record is saved, so that at no instant is there a sandbox that nobody would remove.
  spawn({.argv = {helper_path("space-tether"), record.id, cat(record.owner->pid),
                  cat(record.owner->start_ticks)},
         .env = std::vector{"SPACE_ROOT=" + sandbox.root().path()},
         .detach = true});
}

std::optional<Sandbox> take_from_pool(const Root& root, const Record& record) {
  const WarmPool pool = WarmPool::serving(record);
  if (!exists(pool.directory(root))) return std::nullopt;
  auto claimed = claim_from_pool(root, pool, record, christen);
  const std::vector<ProcessId> drivers =
      claimed ? claimed->record().lifecycle.drivers : std::vector<ProcessId>();
  driver::refill_pool(root, pool.key, drivers.empty() ? ProcessId() : drivers.front());
  return claimed;
}

// The default template that set-up would build has no command, and nobody should wait for that news.
void require_command(const Root& root, const Volume& volume, const std::string& name) {
  const bool unbuilt = name == kDefaultTemplate && !find_template(root, volume, name);
  template_command(name, unbuilt ? CommandDefaults() : driver::ensure_template(root, volume, name).command);
}

// A mistake in the spec has been found before the set-up, which can take a minute.
Json create(Spec spec, const CreateFlags& flags) {
  if (spec.owner) ProcessId::of(*spec.owner);
  const auto keep_for =
      flags.keep_for ? std::optional(parse_whole_seconds(*flags.keep_for, "--keep-for")) : std::nullopt;
  const auto kept_ttl =
      keep_for ? std::optional(std::exchange(spec.ttl, {}).value_or(*keep_for)) : std::nullopt;
  const Root root = open_root();
  require_permission(root, spec);
  const Volume volume = Volume::open(root);
  if (flags.needs_command) require_command(root, volume, spec.template_name);
  Record record = record_for(root, volume, spec, driver::ensure_template(root, volume, spec.template_name));
  record.keep_for = kept_ttl;
  record.machine.image_drive = flags.image_drive;
  if (flags.image_drive && (!record.caches.empty() || !record.snapshots.resume.empty()))
    throw Error(Exit::usage, "--image-drive", "goes with neither --cache nor a template that has processes");
  record.request_id = flags.request_id.value_or("");

  const Trace trace("create");
  check_reserves(root, volume, {});
  const auto turn = admit(root, share_of(record.machine));
  auto sandbox = spec.no_pool || spec.cold ? std::nullopt : take_from_pool(root, record);
  if (!sandbox) sandbox = provision(root, volume, driver::ensure_installation(root), record, christen);
  Rollback undo([&] { remove_sandbox(*sandbox); });
  leave_request(files_of(root, sandbox->record()), spec.egress);
  undo.commit();
  return describe_rising(root, sandbox->record());
}

// Removal always wins: it goes ahead if a `down` before it was overtaken, or failed, as on a full disk.
bool failed_on_the_way_down(const Json& descriptor) {
  const Json error = descriptor["error"];
  const std::string tool = error["tool"].string_or("");
  const bool has_down_verb = tool == "space-jail" || tool == "space-gateway" || tool == "space-net";
  return error["overtaken"].boolean_or(false) ||
         (has_down_verb && descriptor["aim"].string_or("running") != "running");
}

void remove(Step& step, bool only_expired) {
  if (only_expired && !has_expired(step.root(), step.record())) return step.drop();
  step.replace_output(Json::object({{"v", kDescriptorVersion},
                                    {"id", step.record().id},
                                    {"name", step.record().name},
                                    {"removed", true}}));
  remove_sandbox(step.sandbox());
}

void keep(Step& step, const Spec& spec, const std::optional<std::string>& exit_code) {
  Record& record = step.record();
  record.owner.reset();
  record.idle_ttl.reset();
  const auto keep_for = std::exchange(record.keep_for, {});
  if (const auto ttl = spec.ttl ? spec.ttl : keep_for) record.expires_at = unix_time() + ttl->count();
  if (exit_code) record.exit_code = static_cast<int>(parse_count(*exit_code, "--exit-code", 0, 255));
}

int dispatch(int argc, char** argv) {
  CommandLine command_line("Records a new sandbox, with a copy-on-write clone of a template as its disk.",
                           {"space-create --name dev --memory 2G | space-net | space-gateway | space-jail",
                            "space-create down dev"});
  CreateFlags flags;
  StepOptions options;
  bool only_expired = false;
  std::optional<std::string> exit_code;
  flags.add_to(command_line);
  command_line.flag("-q,--quiet", options.names_only, "print the name in place of the descriptor");
  CommandLine down_verb = command_line.verb("down", "Remove sandboxes, with whatever of them is still up");
  down_verb.flag("--expired", only_expired, "only those whose time is up");
  CommandLine keep_verb =
      command_line.verb("keep", "Let sandboxes outlive their --owner and --idle-ttl; takes --ttl");
  keep_verb.option("--exit-code", "N", exit_code, "the result to show");
  options.add_to(down_verb);
  options.add_to(keep_verb);
  command_line.parse(argc, argv);

  if (down_verb.given()) {
    options.takes_failed = failed_on_the_way_down;
    options.removes = !only_expired;
    options.gives_way = only_expired;
    options.mends_failed = options.gone_is_done = true;
    return run_steps(open_root(options), options, [&](Step& step) { remove(step, only_expired); });
  }
  const Spec spec = flags.spec();
  if (keep_verb.given())
    return run_steps(open_root(options), options, [&](Step& step) { keep(step, spec, exit_code); });
  print_descriptor(create(spec, flags), options.names_only);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::dispatch(argc, argv); }, {.in_pipeline = true});
}
