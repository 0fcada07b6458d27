#include <sys/file.h>

#include <set>

#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "host/installation.h"
#include "machine/snapshot.h"
#include "sandbox/cgroup.h"
#include "sandbox/teardown.h"
#include "space-gc/sweep.h"
#include "storage/subvolume.h"

namespace space {
namespace {

std::set<std::string> ids_with_resources(const Root& root) {
  std::set<std::string> ids;
  for (const char* directory : {"sandboxes", "store/sandboxes", "run"}) {
    for (std::string& name : list_directory(root.path(directory))) {
      if (is_id(name)) ids.insert(std::move(name));
    }
  }
  for (std::string& id : Cgroup::sandboxes(root)) ids.insert(std::move(id));
  return ids;
}

void sweep_remains(Sweep& sweep, const std::string& id) {
  const Root& root = sweep.root;
  if (exists(root.record_path(id))) return;
  // A create holds the sandbox's lock from before anything else of it exists; and so does an rm, to the end.
  const Fd no_creates = lock_file(root.path("run/make.lock"));
  Fd lock;
  if (exists(root.sandbox_dir(id) + "/lock")) {
    lock = open_if_exists(root.sandbox_dir(id) + "/lock", O_RDONLY);
    if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) < 0 || exists(root.record_path(id))) return;
  }
  sweep.mend(id, "remove what remains of a sandbox that has no record",
             [&] { remove_remains(root, sweep.store, id); });
}

// After an upgrade, new sandboxes want a base with the new kernel and agent.
void sweep_bases(Sweep& sweep) {
  const std::vector<std::string> templates = list_directory(sweep.root.path("bases"));
  if (templates.empty()) return;
  const Installation installation = ensure_installation(sweep.root);
  for (const std::string& template_object : templates) {
    const std::string directory = sweep.store.bases_dir(template_object);
    for (const std::string& key : list_directory(directory)) {
      const std::string ref = cat(directory, '/', key);
      const auto base = Store::read_ref(ref);
      const auto text =
          base ? read_if_exists(cat(sweep.store.object_path(*base), '/', kManifestFile)) : std::nullopt;
      if (!text) continue;
      const Json platform = Manifest::from_json(Json::parse(*text, *base)).platform;
      if (platform["kernel"] != installation.kernel.digest ||
          platform["initramfs"] != installation.initramfs.digest) {
        sweep.mend(*base, "let go of a base with an older kernel or agent",
                   [&] { sweep.store.remove_ref(ref); });
      }
    }
  }
}

}  // namespace

void sweep_orphans(Sweep& sweep) {
  for (const std::string& id : ids_with_resources(sweep.root))
    sweep.attempt([&] { sweep_remains(sweep, id); });
  for (const std::string& path : sweep.store.abandoned_staging()) {
    sweep.mend(path, "delete: the tool that worked in it has gone", [&] { delete_subvolume(path); });
  }
  sweep.attempt([&] { sweep_bases(sweep); });
  for (const std::string& object : sweep.store.unreferenced_objects()) {
    sweep.mend(object, "delete: nothing uses it", [&] { sweep.store.collect(object); });
  }
}

}  // namespace space
