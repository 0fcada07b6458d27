#include "tenant/share.h"

#include "btrfs/volume.h"
#include "common/file.h"
#include "common/text.h"
#include "sandbox/drives.h"
#include "sandbox/sandbox.h"

namespace space {
namespace {

void add(Share& sum, const Share& more) {
  sum.sandboxes += more.sandboxes;
  sum.cpus += more.cpus;
  sum.memory_bytes += more.memory_bytes;
  sum.disk_bytes += more.disk_bytes;
}

std::uint64_t excess(std::uint64_t from, std::uint64_t to) { return to - std::min(from, to); }

}  // namespace

Share share_of(const Machine& machine, std::uint64_t count) {
  return {count, count * machine.cpus, count * machine.memory_bytes, count * capacity_of(machine)};
}

Share growth(const Machine& from, const Machine& to) {
  return {0, excess(from.cpus, to.cpus), excess(from.memory_bytes, to.memory_bytes),
          excess(capacity_of(from), capacity_of(to))};
}

Share share_of_files(const std::string& directory) {
  Share share;
  for (const std::string& file : list_directory(directory)) {
    if (const auto status = status_of(cat(directory, '/', file)))
      share.disk_bytes += status->st_blocks * S_BLKSIZE;
  }
  return share;
}

Share share_taken(const Root& root) {
  Share taken;
  for (const std::string& id : visible_ids(root)) {
    const auto record = read_record(root, id);
    if (!record) continue;
    add(taken, share_of(record->machine));
    taken.disk_bytes += record->snapshots.checkpoints.size() * record->machine.memory_bytes;
  }
  std::set<std::string> templates;
  for (const std::string& tag : list_directory(root.own_path("tags"))) {
    const auto object = Volume::read_ref(root.own_path("tags/" + tag));
    if (object && templates.insert(*object).second)
      add(taken, share_of_files(Volume::open(root).object_path(*object)));
  }
  return taken;
}

Json describe_allowance(const Root& root) {
  const Share taken = share_taken(root);
  return Allowance::load(root).to_json().set("taken", Json::object({{"sandboxes", taken.sandboxes},
                                                                    {"cpus", taken.cpus},
                                                                    {"memory", taken.memory_bytes},
                                                                    {"disk", taken.disk_bytes}}));
}

std::optional<TransientLock> admit(const Root& root, const Share& more) {
  if (root.tenant().empty()) return std::nullopt;
  root.prepare();
  auto turn = TransientLock::take(root.lock_path("tenant", root.tenant()), root.wait_for(root.tenant()));
  if (more == Share()) return turn;
  const Share most = Allowance::load(root).most;
  const Share taken = share_taken(root);
  const auto require = [&](std::uint64_t Share::* part, std::string_view flag, bool is_size) {
    if (more.*part == 0 || taken.*part + more.*part <= most.*part) return;
    const auto show = [&](std::uint64_t amount) { return is_size ? format_size(amount) : cat(amount); };
    throw Error(Exit::denied, root.tenant(),
                cat("its limit on ", flag, " is ", show(most.*part), ", with ", show(taken.*part),
                    " taken and ", show(more.*part), " more asked for"),
                cat("remove something, or have the host's operator run: space token limit ", root.tenant(),
                    " --", flag, is_size ? " SIZE" : " N"));
  };
  require(&Share::sandboxes, "sandboxes", false);
  require(&Share::cpus, "cpus", false);
  require(&Share::memory_bytes, "memory", true);
  require(&Share::disk_bytes, "disk", true);
  return turn;
}

}  // namespace space
