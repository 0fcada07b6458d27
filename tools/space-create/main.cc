#include "common/report.h"
#include "common/text.h"
#include "common/tool.h"
#include "creation/provision.h"
#include "creation/shape.h"
#include "creation/warm_pool.h"
#include "machine/reserves.h"
#include "sandbox/activity.h"
#include "sandbox/assignments.h"
#include "sandbox/step.h"
#include "sandbox/teardown.h"

namespace space {
namespace {

struct CreateFlags {
  std::optional<std::string> name, ttl, owner;
  std::string template_name = "default";
  std::string idle = "6h";
  std::vector<std::string> labels, env;
  ShapeFlags shape;
  bool cold = false;
  bool no_pool = false;

  void add_to(CommandLine& command_line) {
    command_line.option("--name", "NAME", name, "a DNS label (default: a random one)");
    command_line.option("--template", "T", template_name, "name, name:tag or digest");
    shape.add_to(command_line);
    command_line.flag("--cold", cold, "boot, rather than resume the template's base snapshot");
    command_line.flag("--no-pool", no_pool, "do not take a VM from a warm pool");
    command_line.option("--label", "K=V", labels, "a label to find it by");
    command_line.option("-e,--env", "K=V", env, "a variable for every command");
    command_line.option("--idle", "DURATION", idle,
                        "unused time after which `space suspend --idle` takes it; 0: never");
    command_line.option("--ttl", "DURATION", ttl,
                        "time after which `space suspend --idle` and `space gc` remove it");
    command_line.option("--owner", "PID", owner, "remove it when this process ends");
  }
};

std::chrono::seconds whole_seconds(const std::string& text, const char* flag) {
  return std::chrono::ceil<std::chrono::seconds>(parse_duration(text, flag));
}

// What the flags alone decide. A mistake in them is found before the set-up, which can take a minute.
Record requested(const CreateFlags& flags) {
  Record record{.name = flags.name.value_or(""),
                .labels = parse_assignments(flags.labels, "--label"),
                .machine = flags.shape.machine(),
                .limits = flags.shape.limits(),
                .command = {.env = parse_assignments(flags.env, "--env")},
                .idle_limit = whole_seconds(flags.idle, "--idle")};
  check_labels(record.labels, "--label");
  check_variables(record.command.env, "--env");
  if (flags.name) check_name(*flags.name);
  if (flags.ttl) record.expires_at = unix_time() + whole_seconds(*flags.ttl, "--ttl").count();
  if (flags.owner)
    record.owner = ProcessId::of(static_cast<pid_t>(parse_count(*flags.owner, "--owner", 1, INT_MAX)));
  return record;
}

int create(const CreateFlags& flags, bool name_only) {
  const Record request = requested(flags);
  const Root root = Root::open();
  const Store store = Store::open(root);
  Record record = shaped_record(root, store, flags.template_name, flags.shape, flags.cold);
  record.name = request.name;
  record.labels = request.labels;
  for (const auto& [key, value] : request.command.env) record.command.env[key] = value;
  if (!request.command.env.empty()) check_variables(record.command.env, "--env, with the template's");
  record.idle_limit = request.idle_limit;
  record.expires_at = request.expires_at;
  record.owner = request.owner;
  record.lifecycle.by_hand = ends_pipeline();

  const Trace trace("create");
  const std::string_view prefix = record.owner ? "run" : "box";
  check_disk_reserve(root, store);
  auto sandbox = flags.no_pool ? std::nullopt : claim_from_pool(root, record, prefix);
  if (!sandbox) sandbox = provision(root, store, record, prefix);
  const Json descriptor = describe_rising(root, sandbox->record());
  sandbox.reset();  // the next step wants the lock
  print_descriptor(descriptor, name_only);
  return 0;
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
  if (only_expired && !has_expired(step.record())) return step.drop();
  step.replace_output(
      Json::object({{"v", 1}, {"id", step.record().id}, {"name", step.record().name}, {"removed", true}}));
  remove_sandbox(step.sandbox());
}

void keep(Step& step, const CreateFlags& flags, const std::optional<std::string>& exit_code) {
  Record& record = step.record();
  record.owner.reset();
  if (flags.ttl) record.expires_at = unix_time() + whole_seconds(*flags.ttl, "--ttl").count();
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
  CommandLine keep_verb = command_line.verb("keep", "Let sandboxes outlive their --owner; takes --ttl");
  keep_verb.option("--exit-code", "N", exit_code, "the result to show");
  options.add_to(down_verb);
  options.add_to(keep_verb);
  command_line.parse(argc, argv);

  if (keep_verb.given())
    return run_steps(Root::open(), options, [&](Step& step) { keep(step, flags, exit_code); });
  if (!down_verb.given()) return create(flags, options.names_only);
  options.takes_failed = failed_on_the_way_down;
  options.removes = !only_expired;
  options.mends_failed = options.gone_is_done = true;
  return run_steps(Root::open(), options, [&](Step& step) { remove(step, only_expired); });
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::dispatch(argc, argv); }, {.in_pipeline = true});
}
