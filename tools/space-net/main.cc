// space-net: a sandbox's network namespace, which has a link to the guest and no other.
#include <sched.h>
#include <sys/mount.h>

#include "cli/tool.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "pipe/step.h"
#include "sandbox/netns.h"
#include "sandbox/teardown.h"
#include "space-net/links.h"
#include "space-net/peer.h"
#include "space-net/publish.h"
#include "space-net/rules.h"

namespace space {
namespace {

void enter_new_namespace() {
  if (unshare(CLONE_NEWNET) == 0) return;
  throw Error(Exit::unsupported, {}, Error::from_errno("make a network namespace", {}),
              "a container must be privileged");
}

// The mount is the commit. Until then the namespace has no name, and dies with this process.
void publish_namespace(const Root& root, const std::string& id) {
  const std::string path = root.netns_path(id);
  make_directories(root.run_dir(id));
  touch(path);
  check(mount("/proc/thread-self/ns/net", path.c_str(), nullptr, MS_BIND, nullptr), "mount", path);
}

void build_namespace(Step& step, const Fd& peer) {
  enter_new_namespace();
  set_namespace_sysctls();
  const std::uint32_t link = peer ? make_veth_to(peer) : make_tap();
  install_rules(link, step.record().limits.net_bytes_per_second);
  bring_up_gateway_end(link);
  if (peer) {
    const InNetns inside(peer);
    bring_up_guest_end();
  }
  publish_namespace(step.root(), step.record().id);
}

// A port that another program has taken meanwhile must not keep anyone from their sandbox.
void publish_or_warn(Sandbox& sandbox) {
  try {
    publish_ports(sandbox);
  } catch (const Error& error) {
    if (sandbox.record().state == State::created) throw;
    const std::string title = sandbox.record().title();
    warn(cat(title, ": its ports are not published: ",
             Error(error.code(), {}, error, cat("mend that, then space wake ", title)).what()));
  }
}

void up(Step& step, const Fd& peer, const std::string& peer_path) {
  Record& record = step.record();
  step.root().prepare();
  const bool built = has_netns(step.root(), record.id);
  if (peer && built && record.peer != peer_path) {
    throw Error(Exit::conflict, {}, "already has a link that leads elsewhere", "space-net down comes first");
  }
  if (peer && !built) check_peer_is_free(peer, peer_path);
  if (!built) record.peer = peer_path;
  step.begin(State::running);
  publish_or_warn(step.sandbox());  // while we are still in the host's namespace
  if (!built) build_namespace(step, peer);
}

void down(Step& step) {
  Record& record = step.record();
  step.follow(Direction::down);
  if (record.vm && record.vm->process.alive()) {
    throw Error(Exit::conflict, {}, "its VM still runs", "space-jail down comes first");
  }
  release_gateway(step.sandbox());
  if (!record.peer.empty() && has_netns(step.root(), record.id)) {
    const InNetns inside(open_netns(step.root(), record.id));
    remove_veth();
  }
  release_net(step.sandbox());
  step.finish();
}

int net_main(int argc, char** argv) {
  CommandLine command_line(
      "Give each sandbox a network namespace with no way out but its gateway.",
      {"space-create | space-net | space-gateway | space-jail",
       "space-create | space-net --peer /run/netns/try | space-gateway --allow example.com",
       "space-list a | space-jail down | space-gateway down | space-net down"});
  StepOptions options;
  std::optional<std::string> peer_path;
  options.add_to(command_line);
  command_line.option("--peer", "NETNS_PATH", peer_path,
                      "put the guest's end of the link into this namespace, in place of a VM");
  CommandLine down_verb = command_line.verb("down", "remove the namespace");
  options.add_to(down_verb);
  command_line.parse(argc, argv);

  const Root root = open_root(options);
  if (down_verb.given()) {
    if (peer_path) throw Error(Exit::usage, "--peer", "does not go with down");
    options.gone_is_done = true;
    return run_steps(root, options, down);
  }
  // Opened for each sandbox, so that a bad path fails a descriptor that `space` can then unwind.
  return run_steps(root, options, [&](Step& step) {
    up(step, peer_path ? open_peer(*peer_path) : Fd(), peer_path.value_or(""));
  });
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::net_main(argc, argv); }, {.in_pipeline = true});
}
