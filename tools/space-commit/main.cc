#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/tool.h"
#include "common/text.h"
#include "sandbox/assignments.h"
#include "sandbox/template_command.h"
#include "snapshot/capture.h"
#include "snapshot/snapshot.h"
#include "template/reference.h"
#include "template/template.h"
#include "vmm/run_state.h"

namespace space {
namespace {

// The disk as a power cut just after a sync would leave it. The journal is replayed at the first boot.
Staging stage_disk(Sandbox& sandbox, const Volume& volume) {
  const Record& record = sandbox.record();
  if (record.state == State::paused || record.state == State::created) throw wrong_state(record, "committed");
  flush_guest(sandbox);
  const bool asleep = record.state == State::suspended;
  Staging staging =
      volume.stage(asleep ? volume.object_path(record.snapshots.resume) : volume.sandbox_path(record.id));
  remove_all_but_disk(staging.path());
  return staging;
}

Staging stage_snapshot(Sandbox& sandbox, const Volume& volume) {
  if (const Record& record = sandbox.record(); !record.caches.empty() || record.machine.image_drive) {
    throw Error(Exit::conflict, record.title(),
                cat("has ", record.caches.empty() ? "containers' images" : "caches",
                    " mounted, which a template cannot hold"),
                "commit it without --running");
  }
  flush_guest(sandbox);
  return volume.stage(volume.object_path(snapshot_of(sandbox, volume, "committed with its processes")));
}

// What the template's commands get in place of what the sandbox's do.
struct Changes {
  std::vector<std::string> env;
  std::optional<std::string> workdir, user;

  CommandDefaults applied_to(CommandDefaults command) const {
    for (const auto& [key, value] : parse_assignments(env, "--env")) command.env[key] = value;
    if (!env.empty()) check_variables(command.env, "--env, with the sandbox's");
    if (workdir) command.workdir = guest_path(command, *workdir);
    command.user = user.value_or(command.user);
    return command;
  }
};

int commit(int argc, char** argv) {
  CommandLine command_line("Makes a template of a sandbox, and prints its digest.",
                           {"space-commit dev tools:v2", "space-commit --running dev warm-database"});
  std::string sandbox_name;
  std::string name;
  bool running = false;
  Changes changes;
  std::optional<std::string> origin;
  command_line.operand("SANDBOX", sandbox_name, "by name or id; it goes on as it was");
  command_line.operand("NAME", name, "the template's name, or name:tag");
  command_line.flag("--running", running, "keep its memory too, so that new sandboxes have its processes");
  command_line.option("-e,--env", "K=V", changes.env, "a variable for the commands of new sandboxes");
  command_line.option("-w,--workdir", "DIR", changes.workdir, "their directory");
  command_line.option("-u,--user", "USER[:GROUP]", changes.user, "their user");
  command_line.option("--origin", "TEXT", origin, "where `space template ls` says that it is from");
  command_line.parse(argc, argv);

  full_tag(name);  // a bad name is refused before the sandbox is disturbed

  const Root root = open_root();
  std::optional<Sandbox> sandbox = Sandbox::lock(root, resolve_sandbox(root, sandbox_name));
  const CommandDefaults command = changes.applied_to(sandbox->record().command);
  const Volume volume = Volume::open(root);
  const Staging staging = running ? stage_snapshot(*sandbox, volume) : stage_disk(*sandbox, volume);
  const Record record = sandbox->record();
  sandbox.reset();  // taking the digest is slow, and needs only the copy
  const auto live = running ? std::optional(record.machine) : std::nullopt;
  const Provenance provenance =
      origin ? Provenance{.origin = printable(*origin)} : Provenance{.sandbox = record.id};
  print_line(publish_template(root, volume, staging, name, command, live, provenance).digest);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::commit(argc, argv); });
}
