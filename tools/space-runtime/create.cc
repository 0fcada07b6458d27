#include "space-runtime/verbs.h"

#include <sched.h>
#include <unistd.h>

#include "client/local_client.h"
#include "client/outcome.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "sandbox/netns.h"
#include "space-runtime/commands.h"
#include "space-runtime/config.h"
#include "space-runtime/copies.h"
#include "space-runtime/egress.h"
#include "space-runtime/hooks.h"
#include "space-runtime/ingress.h"
#include "space-runtime/pod.h"
#include "space-runtime/process_plan.h"
#include "space-runtime/refusal.h"
#include "space-runtime/resources.h"
#include "space-runtime/stand_in.h"

namespace space::runtime {
namespace {

ino_t inode_of(const Fd& netns) {
  struct stat status{};
  check(fstat(netns.get(), &status), "examine the network namespace");
  return status.st_ino;
}

Fd own_netns() { return open_file("/proc/self/ns/net", O_RDONLY); }

// The work of a new container's stand-in.
class Creation {
 public:
  Creation(const Runtime& runtime, Container container, const Attachment& attachment)
      : runtime_(runtime),
        container_(std::move(container)),
        attachment_(attachment),
        config_(container_.config()),
        namespaces_(Namespaces::of(config_)) {}

  int run(const Ready& ready) {
    container_.stand_in = ProcessId::of(getpid());
    container_.save();
    enter_network();
    find_pod();
    const Mounts mounts = Mounts::of(config_, container_.bundle, container_.id, container_.pod);
    const Json for_guest = guest_config(config_, mounts);
    std::optional<NewPod> pod;
    if (container_.is_first()) pod.emplace(runtime_.root, container_, config_, mounts, home_);
    Command command = first_process(container_, config_, joins());
    // Docker's hook gives the namespace its addresses, and others add files to the root.
    for (const char* kind : {"prestart", "createRuntime"})
      run_hooks(container_, kind, Status::creating, home_);
    run_hooks(container_, "createContainer", Status::creating);
    std::ranges::for_each(mounts.copies, check_copy);
    const Image image = Image::of(runtime_.root, rootfs());
    if (pod) container_.sandbox = pod->wait();
    container_.copied_at_ns = file_time_ns();
    container_.save();

    const LocalClient client(runtime_.root, container_.sandbox,
                             [this](const Root& root, const std::string& id) {
                               const InNetns at_home(home_);
                               return driver::wake_once(root, id);
                             });
    command.containment->limits =
        limits_of(config_["linux"]["resources"], client.record().machine.memory_bytes);
    furnish(runtime_.root, client, container_.id, image, mounts, for_guest);
    return launch(client, command, mounts, ready);
  }

 private:
  void enter_network() {
    if (namespaces_.network.empty()) {
      enter_new_netns();
    } else {
      check(setns(open_file(namespaces_.network, O_RDONLY).get(), CLONE_NEWNET), "enter",
            namespaces_.network);
    }
    container_.netns = inode_of(own_netns());
    if (container_.netns == inode_of(home_))
      refuse("hostNetwork, or --network host", "a microVM cannot share the host's network namespace");
  }

  // Containers that share a network namespace are a pod, under every engine.
  void find_pod() {
    if (!namespaces_.network.empty()) neighbours_ = Container::all(runtime_.states);
    std::erase_if(neighbours_, [&](const Container& other) {
      return other.netns != container_.netns || other.process == 0 || !other.stand_in.alive();
    });
    const auto first = std::ranges::find_if(neighbours_, &Container::is_first);
    if (first == neighbours_.end()) {
      if (config_["annotations"]["io.kubernetes.cri.container-type"] == "container")
        throw Error(Exit::conflict, "its pod", "is not running");
      container_.pod = container_.id;
      neighbours_.clear();
      return;
    }
    container_.pod = first->id;
    container_.sandbox = first->sandbox;
    if (const StringMap own = own_annotations(config_);
        !own.empty() && own != own_annotations(first->config()))
      refuse("the annotation " + own.begin()->first, "belongs on the pod, whose containers share one policy");
  }

  std::map<std::uint64_t, int> joins() const {
    std::map<std::uint64_t, int> by_guest_pid;
    for (const auto& [pid, namespaces] : namespaces_.shared) {
      const auto other =
          std::ranges::find(neighbours_, pid, [](const Container& each) { return each.stand_in.pid; });
      if (other == neighbours_.end())
        refuse(cat("the namespaces of process ", pid), "are not those of a container in the same microVM",
               "share its network too");
      by_guest_pid[other->guest_pid] = namespaces;
    }
    return by_guest_pid;
  }

  std::string rootfs() const {
    const std::string path = config_["root"]["path"].string();
    return real_path(path.starts_with('/') ? path : below(container_.bundle, path));
  }

  // The cgroup comes last, since a pod's limits are not meant for the conversion of its image.
  int launch(const Client& client, const Command& command, const Mounts& mounts, const Ready& ready) {
    const Cgroup cgroup(container_.cgroup);
    cgroup.make();
    cgroup.join();
    if (attachment_.console_socket) open_console(*attachment_.console_socket, *command.terminal);
    Companion::Duties duties{mounts.copies, container_.copied_at_ns};
    if (container_.is_first()) duties.ingress.emplace(runtime_.root, container_.sandbox, Part::ports);
    const Outcome outcome = stand_in_for(client, command, duties, [&](const Session& session) {
      container_.process = session.process().value();
      container_.guest_pid = session.pid();
      container_.save();
      ready();
    });
    try {
      return_copies(client, mounts.copies);
      if (outcome.out_of_memory) echo_oom_kill(cgroup);
    } catch (const Error& error) {
      warn(error.what());
    }
    return exit_code_of(outcome);
  }

  const Runtime& runtime_;
  Container container_;
  const Attachment& attachment_;
  const Json config_;
  const Namespaces namespaces_;
  const Fd home_ = own_netns();
  std::vector<Container> neighbours_;
};

}  // namespace

ProcessId create(const Runtime& runtime, const std::string& id, const std::string& bundle,
                 const Attachment& attachment, bool systemd_cgroup) {
  const std::string text = read_file(below(bundle, "config.json"));
  const Json config = Json::parse(text, "config.json");
  if (!config["ociVersion"].string().starts_with("1."))
    refuse(config["ociVersion"].place(), "only version 1 is known");
  // These are found again later. A refusal should not wait for a VM.
  ProcessPlan::of(config["process"]);
  limits_of(config["linux"]["resources"], UINT64_MAX);
  attachment.check(config["process"]);
  const Container container{.directory = Container::directory_of(runtime.states, id),
                            .id = id,
                            .bundle = real_path(bundle),
                            .cgroup = cgroup_of(config, id, systemd_cgroup),
                            .created_at = unix_time()};
  // A delete kills all that is in it.
  if (!exists(container.directory) && !Cgroup(container.cgroup).processes().empty())
    throw Error(Exit::conflict, "the cgroup " + container.cgroup, "has processes already");
  make_directories(runtime.states);
  if (mkdir(container.directory.c_str(), 0700) < 0)
    throw errno == EEXIST ? Error(Exit::conflict, id, "container with this id already exists")
                          : Error::from_errno("make", container.directory);
  Rollback undo([&] { remove(runtime, id, true); });
  replace_file(container.directory + "/config.json", text, Durability::crash);
  ProcessId stand_in =
      fork_stand_in([&](const Ready& ready) { return Creation(runtime, container, attachment).run(ready); });
  attachment.write_pid(stand_in);
  undo.commit();
  return stand_in;
}

}  // namespace space::runtime
