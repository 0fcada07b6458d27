#include "space-snap/checkpoints.h"

#include <algorithm>

#include "cli/table.h"
#include "common/text.h"
#include "driver/setup.h"
#include "installation/vmm_choice.h"
#include "sandbox/reserves.h"
#include "sandbox/teardown.h"
#include "snapshot/capture.h"
#include "snapshot/snapshot.h"
#include "tenant/share.h"
#include "vmm/vmm.h"

namespace space {
namespace {

const Checkpoint& find_checkpoint(const Record& record, const std::string& tag) {
  const auto found = record.snapshots.checkpoints.find(tag);
  if (found != record.snapshots.checkpoints.end()) return found->second;
  throw Error(Exit::not_found, record.title(), cat("no checkpoint '", tag, "'"),
              cat("space checkpoint ", record.title(), " lists them"));
}

}  // namespace

void check_tag(const std::string& tag) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  if (tag.empty() || tag.size() > 63 || tag.front() == '-' || !std::ranges::all_of(tag, allowed)) {
    throw Error(Exit::usage, cat('\'', tag, '\''), "not a valid tag",
                "use up to 63 letters, digits, '.', '_' and '-'");
  }
}

void checkpoint(Step& step, const std::string& tag, bool replace) {
  auto& checkpoints = step.record().snapshots.checkpoints;
  if (checkpoints.contains(tag) && !replace) {
    throw Error(Exit::conflict, {}, cat("checkpoint '", tag, "' exists"), "--force replaces it");
  }
  if (!checkpoints.contains(tag) && checkpoints.size() >= kMostCheckpoints) {
    throw Error(Exit::conflict, {}, cat("has ", kMostCheckpoints, " checkpoints"), "delete some");
  }
  const auto turn =
      admit(step.root(), {.disk_bytes = checkpoints.contains(tag) ? 0 : step.record().machine.memory_bytes});
  const Volume volume = Volume::open(step.root());
  const std::string snapshot = snapshot_of(step.sandbox(), volume, "checkpointed");
  checkpoints[tag] = {snapshot, unix_time()};
  step.sandbox().save();
  drop_unused_objects(step.sandbox(), volume);
}

void roll_back(Step& step, const std::string& tag) {
  Record& record = step.record();
  const std::string snapshot = find_checkpoint(record, tag).snapshot;
  // While the present can still be kept.
  const Volume volume = Volume::open(step.root());
  loadable_platform(step.root(), volume, snapshot, vmm_named(choose_vmm(step.root()).vmm),
                    driver::ensure_installation(step.root()));
  // The sandbox may have been resized since.
  const Machine machine = verify_snapshot(volume, snapshot).machine;
  Need need = Need::of_launch(machine);
  need.new_disks_bytes = std::max(machine.disk_bytes, record.machine.disk_bytes) - record.machine.disk_bytes;
  check_reserves(step.root(), volume, need);
  const auto turn = admit(step.root(), growth(record.machine, machine));

  apply(record, Event::roll_back);
  record.machine = machine;
  record.snapshots.resume = snapshot;

  step.begin(State::running);
  release_vm(step.sandbox());
}

void delete_checkpoint(Step& step, const std::string& tag) {
  find_checkpoint(step.record(), tag);
  step.record().snapshots.checkpoints.erase(tag);
  step.sandbox().save();
  drop_unused_objects(step.sandbox(), Volume::open(step.root()));
}

void print_checkpoints(const Record& record) {
  std::vector<std::vector<std::string>> rows{{"TAG", "CREATED"}};
  for (const auto& [tag, taken] : record.snapshots.checkpoints)
    rows.push_back({tag, format_time(taken.time)});
  std::stable_sort(rows.begin() + 1, rows.end(), [](const auto& a, const auto& b) { return a[1] < b[1]; });
  print_table(rows);
}

}  // namespace space
