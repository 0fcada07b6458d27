#include <algorithm>

#include "common/file.h"
#include "common/text.h"
#include "provision/warm_pool.h"
#include "sandbox/activity.h"
#include "sandbox/cgroup.h"
#include "sandbox/drives.h"
#include "sandbox/lease.h"
#include "sandbox/lifecycle.h"
#include "sandbox/netns.h"
#include "sandbox/teardown.h"
#include "snapshot/capture.h"
#include "snapshot/snapshot.h"
#include "space-gc/sweep.h"

namespace space {
namespace {

bool holds_host_resources(const Root& root, const Record& record) {
  return record.vm || record.gateway || exists(root.run_dir(record.id)) ||
         Cgroup(root, record.id, Part::vm).exists() || Cgroup(root, record.id, Part::gateway).exists();
}

// A pool that was resized while this entry was being made may not know of it.
bool serves_its_pool(const Root& root, const Record& entry) {
  return entry.state == State::running && entry.lifecycle.finished &&
         exists(cat(WarmPool{.key = entry.pool}.directory(root), '/', entry.id));
}

void release_all(Sandbox& sandbox) {
  Record& record = sandbox.record();
  begin_lifecycle(record, resting_state(record));
  sandbox.save();
  release_vm(sandbox);
  release_gateway(sandbox);
  release_net(sandbox);
  finish_lifecycle(record);
  sandbox.save();
}

void tidy_storage(Sweep& sweep, const Sandbox& sandbox) {
  const std::string title = sandbox.record().title();
  const std::string live = sweep.volume.sandbox_path(sandbox.id());
  if (!std::ranges::all_of(list_directory(live), is_drive)) {
    sweep.mend(title, "delete the files of an unfinished snapshot", [&] { remove_all_but_drives(live); });
  }
  for (const std::string& ref : unused_refs(sandbox)) {
    sweep.mend(title, cat("let go of ", ref.substr(ref.rfind('/') + 1)),
               [&] { sweep.volume.remove_ref(ref); });
  }
}

void sweep_sandbox(Sweep& sweep, Sandbox& sandbox) {
  const Record& record = sandbox.record();
  const std::string title = record.title();
  const auto remove = [&](std::string_view why) {
    sweep.mend(title, cat("remove: ", why), [&] { remove_sandbox(sandbox); });
  };
  if (has_expired(sweep.root, record)) return remove("it has expired");
  if (is_under_way(record) || (!record.peer.empty() && has_netns(sweep.root, record.id))) return;

  if (record.state == State::created && !record.lifecycle.finished)
    return remove("its create never finished");
  if (!record.pool.empty() && !serves_its_pool(sweep.root, record)) return remove("its pool cannot use it");
  if (record.has_vm() && record.vm->frozen) {
    sweep.mend(title, "resume: a step left it paused", [&] { thaw_vm(sandbox, sweep.volume); });
  } else if (!record.has_vm() && holds_host_resources(sweep.root, record)) {
    sweep.mend(title, cat("release its VM, gateway and network: it is ", name_of(record.state)),
               [&] { release_all(sandbox); });
  }
  tidy_storage(sweep, sandbox);
}

}  // namespace

void sweep_sandboxes(Sweep& sweep) {
  for (const std::string& id : sandbox_ids(sweep.root)) {
    sweep.attempt([&] {
      // One that is locked is in some step's hands.
      if (auto sandbox = Sandbox::try_lock(sweep.root, id)) sweep_sandbox(sweep, *sandbox);
    });
  }
}

}  // namespace space
