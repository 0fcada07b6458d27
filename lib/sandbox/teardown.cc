#include "sandbox/teardown.h"

#include <sys/mount.h>

#include <csignal>

#include "common/file.h"
#include "sandbox/cgroup.h"
#include "sandbox/family.h"
#include "storage/subvolume.h"

namespace space {
namespace {

void remove_netns(const Root& root, const std::string& id) {
  const std::string path = root.netns_path(id);
  while (is_mount_point(path)) check(umount2(path.c_str(), MNT_DETACH), "unmount", path);
  remove_tree(root.run_dir(id));
}

void release_name(const Root& root, const std::string& name, const std::string& id) {
  const Fd lock = lock_file(root.path("run/names.lock"));
  const std::string link = root.path("names/" + name);
  if (read_link(link) == id) remove_file(link);
}

}  // namespace

void release_vm(Sandbox& sandbox) {
  Cgroup(sandbox.root(), sandbox.id(), Part::vm).destroy();
  sandbox.record().vm.reset();
}

void release_gateway(Sandbox& sandbox) {
  if (const auto& gateway = sandbox.record().gateway) {
    for (const ProcessId& process : gateway->processes) process.signal(SIGTERM);
    const Deadline grace = 2s;
    for (const ProcessId& process : gateway->processes) process.wait(grace);
  }
  Cgroup(sandbox.root(), sandbox.id(), Part::gateway).destroy();
  sandbox.record().gateway.reset();
}

void release_net(Sandbox& sandbox) {
  remove_netns(sandbox.root(), sandbox.id());
  sandbox.record().peer.clear();
}

Sandbox lock_for_removal(const Root& root, const std::string& id) {
  if (auto sandbox = Sandbox::try_lock(root, id)) return std::move(*sandbox);
  Cgroup(root, id, Part::vm).kill();
  return Sandbox::lock(root, id);
}

void remove_sandbox(Sandbox& sandbox) {
  const Root& root = sandbox.root();
  const Store store = Store::open(root);
  // The processes go first, so that none runs on unseen if we are killed. With the record gone the sandbox no
  // longer exists, and the rest is garbage that gc knows.
  release_vm(sandbox);
  release_gateway(sandbox);
  remove_file(root.record_path(sandbox.id()));
  sync_path(root.sandbox_dir(sandbox.id()));
  remove_remains(root, store, sandbox.id());
}

void remove_remains(const Root& root, const Store& store, const std::string& id) {
  Cgroup(root, id, Part::vm).destroy();
  Cgroup(root, id, Part::gateway).destroy();
  remove_netns(root, id);
  delete_subvolume(store.sandbox_path(id));
  const std::string directory = root.sandbox_dir(id);
  store.remove_refs(directory + "/refs");
  if (const auto name = read_link(directory + "/name")) release_name(root, *name, id);
  if (const auto family = read_link(directory + "/family")) leave_family(root, *family, id);
  remove_tree(directory);
}

}  // namespace space
