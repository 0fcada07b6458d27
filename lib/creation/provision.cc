#include "creation/provision.h"

#include "common/rollback.h"
#include "common/text.h"
#include "host/vmm_choice.h"
#include "machine/base.h"
#include "machine/reserves.h"
#include "machine/snapshot.h"
#include "sandbox/teardown.h"
#include "vmm/vmm.h"

namespace space {
namespace {

// The disk that the first launch will most likely want. space-jail decides, and clones again if it differs.
std::string first_disk(const Root& root, const Store& store, const Record& record) {
  if (!record.snapshots.resume.empty()) return record.snapshots.resume;
  const Json platform = vmm_named(choose_vmm(root).vmm).platform(root, ensure_installation(root), {});
  const auto base = record.cold ? std::nullopt : Store::read_ref(base_ref(store, record, platform));
  return base.value_or(record.template_object());
}

}  // namespace

void christen(Sandbox& sandbox, std::string_view name_prefix) {
  const Record& record = sandbox.record();
  if (record.name.empty()) {
    sandbox.take_generated_name(name_prefix);
  } else {
    sandbox.take_name();
  }
  if (!record.owner) return;
  // Before the record is saved, so that at no instant is there a sandbox that nobody would remove.
  spawn({.argv = {helper_path("space-tether"), record.id, cat(record.owner->pid),
                  cat(record.owner->start_ticks)},
         .env = std::vector{"SPACE_ROOT=" + sandbox.root().path()},
         .detach = true});
}

Sandbox provision(const Root& root, const Store& store, Record record, std::string_view name_prefix) {
  check_reserves(root, store, record.machine);
  const std::string disk = first_disk(root, store, record);
  Sandbox sandbox = Sandbox::make(root, std::move(record));
  Rollback undo([&] { remove_sandbox(sandbox); });
  const Record& made = sandbox.record();
  if (made.pool.empty()) christen(sandbox, name_prefix);
  for (const std::string& object : {made.template_object(), made.snapshots.base, made.snapshots.resume}) {
    if (!object.empty()) hold_object(sandbox, store, object);
  }
  copy_disk_from(sandbox, store, disk);
  sandbox.save();
  undo.commit();
  return sandbox;
}

}  // namespace space
