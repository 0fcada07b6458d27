#include "sandbox/teardown.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <csignal>

#include "btrfs/subvolume.h"
#include "common/file.h"
#include "sandbox/cgroup.h"
#include "sandbox/family.h"

namespace space {
namespace {

void remove_netns(const Root& root, const std::string& id) {
  const std::string path = root.netns_path(id);
  while (is_mount_point(path)) check(umount2(path.c_str(), MNT_DETACH), "unmount", path);
  remove_tree(root.run_dir(id));
}

void release_name(const Root& root, const std::string& name, const std::string& id) {
  const std::string link = root.path("names/" + name);
  if (read_link(link) == id) remove_file(link);
}

TransientLock take_removal_lock(const Root& root, const std::string& id, IfStopped if_stopped) {
  return TransientLock::take(root.lock_path("removal", id), root.wait_for(title_of(root, id), if_stopped));
}

}  // namespace

void release_vm(Sandbox& sandbox) {
  Cgroup(sandbox.root(), sandbox.id(), Part::vm).destroy();
  sandbox.record().vm.reset();
  if (auto& timer = sandbox.record().timer) timer->cancel();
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

void release_ports(Sandbox& sandbox) {
  Cgroup(sandbox.root(), sandbox.id(), Part::ports).destroy();
  sandbox.record().publisher.reset();
}

Sandbox lock_for_removal(const Root& root, const std::string& id) {
  if (auto sandbox = Sandbox::try_lock(root, id)) return std::move(*sandbox);
  root.prepare();
  const auto removing = take_removal_lock(root, id, IfStopped::kill);
  Cgroup(root, id, Part::vm).kill();
  return Sandbox::lock(root, id, IfStopped::kill);
}

Sandbox lock_after_removal(const Root& root, const std::string& id) {
  if (exists(root.lock_path("removal", id))) take_removal_lock(root, id, IfStopped::go_ahead);
  return Sandbox::lock(root, id);
}

void remove_sandbox(Sandbox& sandbox) {
  const Root& root = sandbox.root();
  const Volume volume = Volume::open(root);
  // The processes go first, so that none runs on unseen if we are killed. With the record gone the sandbox no
  // longer exists, and the rest is garbage that gc knows.
  release_ports(sandbox);
  release_vm(sandbox);
  release_gateway(sandbox);
  remove_file(root.record_path(sandbox.id()));
  sync_path(root.sandbox_dir(sandbox.id()));
  remove_remains(root, volume, sandbox.id());
}

std::optional<Remains> Remains::lock(const Root& root, const std::string& id) {
  if (exists(root.record_path(id))) return std::nullopt;
  // A create holds one of these from before anything else of the sandbox exists; and an rm the second, to the
  // end.
  Remains remains{TransientLock::try_take(root.lock_path("make", id)),
                  open_if_exists(root.sandbox_dir(id) + "/lock", O_RDONLY)};
  if (!remains.making || (remains.own && !try_lock(remains.own)) || exists(root.record_path(id)))
    return std::nullopt;
  return remains;
}

void remove_remains(const Root& root, const Volume& volume, const std::string& id) {
  for (const Part part : {Part::ports, Part::vm, Part::gateway}) Cgroup(root, id, part).destroy();
  remove_file(root.lock_path("wake", id));  // of a connection that was ended while it woke the sandbox
  remove_netns(root, id);
  delete_subvolume(volume.sandbox_path(id));
  const std::string directory = root.sandbox_dir(id);
  volume.remove_refs(directory + "/refs");
  if (const auto name = read_link(directory + "/name")) release_name(root, *name, id);
  if (const auto family = read_link(directory + "/family")) leave_family(root, *family, id);
  remove_tree(directory);
}

}  // namespace space
