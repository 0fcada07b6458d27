#include "provision/provision.h"

#include "cache/catalog.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"
#include "installation/vmm_choice.h"
#include "sandbox/assignments.h"
#include "sandbox/reserves.h"
#include "sandbox/teardown.h"
#include "sandbox/template_command.h"
#include "snapshot/base.h"
#include "snapshot/snapshot.h"
#include "vmm/vmm.h"

namespace space {
namespace {

// The disk that the first launch will most likely want. space-jail decides, and clones again if it differs.
std::string first_disk(const Root& root, const Volume& volume, const Installation& installation,
                       const Record& record) {
  if (!record.snapshots.resume.empty()) return record.snapshots.resume;
  const Json platform = vmm_named(choose_vmm(root).vmm).platform(root, installation, {});
  const auto base = record.cold ? std::nullopt : Volume::read_ref(base_ref(volume, record, platform));
  return base.value_or(record.template_object());
}

CommandDefaults command_for(const Spec& spec, CommandDefaults command) {
  for (const std::string& key : spec.unset_env) command.env.erase(key);
  for (const auto& [key, value] : spec.env) command.env[key] = value;
  if (!spec.env.empty()) check_variables(command.env, "--env, with the template's");
  if (!spec.workdir.empty()) command.workdir = guest_path(command, spec.workdir);
  if (!spec.user.empty()) command.user = spec.user;
  return command;
}

}  // namespace

Record record_for(const Root& root, const Volume& volume, const Spec& spec, const Template& source) {
  const auto image = status_of(cat(volume.object_path(source.object), '/', kDiskFile));
  if (!image) throw Error(Exit::not_found, spec.template_name, "the template has been removed");
  const auto image_bytes = static_cast<std::uint64_t>(image->st_size);
  Machine usual = source.live.value_or(Machine{});
  usual.disk_bytes = source.live ? image_bytes : std::max(usual.disk_bytes, image_bytes);

  Record record{.name = spec.name.value_or(""),
                .tenant = root.tenant(),
                .labels = spec.labels,
                .template_name = spec.template_name,
                .template_digest = source.digest,
                .machine = {spec.cpus.value_or(usual.cpus), spec.memory_bytes.value_or(usual.memory_bytes),
                            spec.disk_bytes.value_or(usual.disk_bytes)},
                .limits = spec.limits,
                .caches = spec.caches,
                .cold = spec.cold,
                .command = command_for(spec, source.command),
                .idle_limit = spec.idle_limit,
                .idle_ttl = spec.idle_ttl,
                .ports = spec.ports,
                .ingress = spec.ingress};
  record.machine.caches = static_cast<unsigned>(spec.caches.size());
  if (!spec.caches.empty()) record.machine.cache_bytes = cache_drive_bytes(root);
  if (spec.ttl) record.expires_at = unix_time() + spec.ttl->count();
  if (spec.on_timer && !spec.timer) throw Error(Exit::usage, "--on-timer", "needs --timer");
  if (spec.timer) record.timer = {*spec.timer, spec.on_timer.value_or(Timer::Action::remove)};
  if (spec.owner) record.owner = ProcessId::of(*spec.owner);

  if (record.machine.disk_bytes < image_bytes) {
    throw Error(Exit::usage, "--disk",
                cat("template ", spec.template_name, " needs ", (image_bytes + kMiB - 1) / kMiB, "M"));
  }
  if (source.live && !spec.cold) {
    if (record.machine != *source.live) {
      throw Error(Exit::usage, spec.template_name,
                  "holds running processes, so its CPUs, memory and drives are fixed",
                  "--cold boots its disk on any machine");
    }
    record.snapshots.base = record.snapshots.resume = source.object;
  }
  return record;
}

Sandbox provision(const Root& root, const Volume& volume, const Installation& installation, Record record,
                  const Christen& christen) {
  Need need = Need::of_launch(record.machine);
  need.new_disks_bytes = capacity_of(record.machine);
  check_reserves(root, volume, need);
  const std::string disk = first_disk(root, volume, installation, record);
  Sandbox sandbox = Sandbox::make(root, std::move(record));
  Rollback undo([&] { remove_sandbox(sandbox); });
  const Record& made = sandbox.record();
  christen(sandbox);
  for (const std::string& object : {made.template_object(), made.snapshots.base, made.snapshots.resume}) {
    if (!object.empty()) hold_object(sandbox, volume, object);
  }
  copy_disk_from(sandbox, volume, disk);
  sandbox.save();
  undo.commit();
  return sandbox;
}

}  // namespace space
