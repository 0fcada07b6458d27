#include "space-jail/resize.h"

#include "common/text.h"
#include "sandbox/reserves.h"
#include "tenant/share.h"

namespace space {

void resize(Sandbox& sandbox, const Spec& wanted) {
  Record& record = sandbox.record();
  Machine machine = record.machine;
  machine.cpus = wanted.cpus.value_or(machine.cpus);
  machine.memory_bytes = wanted.memory_bytes.value_or(machine.memory_bytes);
  machine.disk_bytes = wanted.disk_bytes.value_or(machine.disk_bytes);
  if (machine == record.machine) return;

  if (machine.disk_bytes < record.machine.disk_bytes)
    throw Error(Exit::usage, "--disk",
                cat("a disk cannot shrink, and this has ", format_size(record.machine.disk_bytes)));
  if ((record.state != State::stopped && record.state != State::failed) || !record.snapshots.resume.empty()) {
    throw Error(Exit::conflict, {}, cat("is ", name_of(record.state), ", and another size needs a boot"),
                cat("space stop ", record.title(), " ends its processes"));
  }
  Need need = Need::of_launch(machine);
  need.new_disks_bytes = machine.disk_bytes - record.machine.disk_bytes;
  check_reserves(sandbox.root(), Volume::open(sandbox.root()), need);
  const auto turn = admit(sandbox.root(), growth(record.machine, machine));
  record.machine = machine;
  // Before the disk grows, which a launch that fails does not take back.
  sandbox.save();
}

}  // namespace space
