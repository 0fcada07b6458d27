#include "space-jail/launch.h"

#include <unistd.h>

#include "agent_wire/control.h"
#include "agent_wire/page_map.h"
#include "cache/attach.h"
#include "common/file.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "gateway_state/configure.h"
#include "gateway_state/control.h"
#include "sandbox/netns.h"
#include "sandbox/reserves.h"
#include "sandbox/teardown.h"
#include "snapshot/base.h"
#include "snapshot/capture.h"
#include "snapshot/snapshot.h"
#include "space-jail/drive_files.h"
#include "space-jail/logs.h"
#include "vmm/agent_channel.h"
#include "vmm/run_state.h"
#include "vmm/vmm.h"

namespace space {
namespace {

constexpr auto kBootBudget = 120s;

CgroupLimits cgroup_limits(const Machine& machine, const Vmm& vmm) {
  // A quarter of a core for the devices, and a sixty-fourth of the memory for the tables that map it.
  return {.cpu_percent = machine.cpus * 100 + 25,
          .memory_bytes = machine.memory_bytes + machine.memory_bytes / 64 + vmm.overhead_bytes(),
          .tasks = machine.cpus + 96};
}

class Launcher {
 public:
  Launcher(Sandbox& sandbox, const Volume& volume, const std::string& vmm_name, const LaunchOptions& options)
      : sandbox_(sandbox),
        record_(sandbox.record()),
        former_(record_),
        root_(sandbox.root()),
        volume_(volume),
        options_(options),
        vmm_(vmm_named(vmm_name)),
        netns_(open_netns(root_, record_.id)),
        platform_(vmm_.platform(root_, options.installation, {})) {}

  void launch() {
    const Fd admitted = admit_launch(root_, volume_, record_.machine);
    if (record_.state == State::created && record_.snapshots.resume.empty()) choose_first_start();
    if (!record_.snapshots.resume.empty()) check_snapshot();
    if (!record_.snapshots.resume.empty()) copy_disk_from(sandbox_, volume_, record_.snapshots.resume);
    // A fork has its parent's.
    if (record_.state == State::created && record_.parent.empty()) attach_caches(sandbox_, volume_);
    run_vm([&](Deadline deadline) {
      apply(record_, Event::launch);
      record_.vm->frozen = true;
      sandbox_.save();
      if (options_.gateway_is_starting) wait_for_gateway();
      vmm_.resume(root_, record_, deadline);
      identify_guest(sandbox_, deadline);
      if (record_.vm->mapped.empty()) learn_page_map(deadline);
    });
    drop_unused_objects(sandbox_, volume_);
  }

 private:
  void wait_for_gateway() const {
    const Trace trace("gateway");
    await_gateway(files_of(root_, record_));
  }

  void choose_first_start() {
    if (record_.cold) return copy_disk_from(sandbox_, volume_, record_.template_object());
    const std::string ref = base_ref(volume_, record_, platform_);
    if (!usable_base(ref)) {
      const auto lock = TransientLock::take(
          root_.lock_path("base", key_of(ref)),
          root_.wait_for("the base snapshot of " + record_.template_name, IfStopped::go_ahead));
      if (!usable_base(ref)) take_base(ref);
    }
    const std::string base = Volume::read_ref(ref).value();
    hold_object(sandbox_, volume_, base);
    record_.snapshots.base = record_.snapshots.resume = base;
  }

  // A base holds nothing of anyone's, so a damaged one is simply taken again.
  bool usable_base(const std::string& ref) const {
    const auto base = Volume::read_ref(ref);
    try {
      if (base) verify_snapshot(volume_, *base);
      return base.has_value();
    } catch (const Error&) {
      return false;
    }
  }

  // This sandbox's own VM boots for it, and is told nothing about itself before the snapshot.
  void take_base(const std::string& ref) {
    progress(cat("booting template ", record_.template_name, " once, for its base snapshot"));
    if (!record_.tenant.empty()) drop_spare_bases(volume_, record_);
    copy_disk_from(sandbox_, volume_, record_.template_object());
    run_vm([&](Deadline deadline) {
      sandbox_.save();
      vmm_.resume(root_, record_, deadline);
      learn_page_map(deadline);
      check_reserves(root_, volume_, {.disk_bytes = capture_bytes(sandbox_)});
      volume_.set_ref(ref, capture_vm(sandbox_, volume_));
    });
    release_vm(sandbox_);
  }

  // Of a guest that has booted. Its snapshots then pass this on.
  void learn_page_map(Deadline deadline) {
    const std::string map = ask_page_map(connect_agent(root_, record_, deadline), deadline);
    if (PageMap::parse(map)) record_.vm->platform.set("page_map", map);
    sandbox_.save();
  }

  void check_snapshot() {
    try {
      platform_ = loadable_platform(root_, volume_, record_.snapshots.resume, vmm_, options_.installation);
    } catch (const Error& error) {
      const bool is_new = record_.state == State::created;
      if (!options_.or_boot) {
        throw Error(
            error.code(), {}, error,
            is_new || !error.remedy().empty() ? "" : cat("space start ", record_.title(), " boots its disk"));
      }
      warn(cat(record_.title(), ": booting its disk: ", error.what()));
      discard_memory(sandbox_, volume_);
    }
  }

  ProcessId start_vmm(const Cgroup& cgroup, const Logs& logs, Deadline deadline) {
    const Trace trace("vmm");
    const Machine& machine = record_.machine;
    const Jail jail{
        .mount_point = root_.run_dir(record_.id) + "/jail",
        .live_dir = volume_.sandbox_path(record_.id),
        .log_fifo = logs.log_fifo(),
        .cgroup = cgroup,
        .netns = netns_,
        .uid = sandbox_uid(netns_, Role::vmm),
        .largest_file_bytes = std::max({machine.disk_bytes, machine.cache_bytes, machine.memory_bytes}),
        .console_fd = logs.console_fd(),
        .log_fd = logs.log_fd()};
    make_directories(jail.mount_point);
    remove_all_but_drives(jail.live_dir);
    if (record_.snapshots.resume.empty())
      add_module_drive(root_, options_.installation.module_drive, jail.live_dir);
    hand_over_drives(jail.live_dir, machine, jail.uid);
    Launch launch{root_, record_, platform_, jail, std::nullopt, deadline};
    if (!record_.snapshots.resume.empty()) launch.snapshot = volume_.object_path(record_.snapshots.resume);
    return vmm_.start(launch);
  }

  // From here on the disk changes, so the memory must never be resumed over it again.
  void record_vm(const ProcessId& process) {
    const std::string resumed = std::exchange(record_.snapshots.resume, {});
    record_.snapshots.disk_copy_of.clear();
    record_.vm = Vm{.vmm = platform_["vmm"].string(),
                    .isolation = vmm_.isolation(),
                    .boot = resumed.empty() ? "cold" : "snapshot",
                    .process = process,
                    .platform = platform_,
                    .mapped = resumed,
                    .latest = resumed};
    if (resumed.empty()) apply(record_, Event::boot);
  }

  // If the record cannot be taken back and still names the VM, that holds the only memory there is, and
  // stays.
  void go_back() {
    const Rollback release([&] {
      const std::optional<Vm> named = read_record(root_, record_.id).value().vm;
      if (!named || !named->process.alive()) release_vm(sandbox_);
    });
    record_ = former_;
    record_.snapshots.disk_copy_of.clear();
    sandbox_.save();
  }

  // Starts the VMM, and has `bring_up` save the record and then let the guest run.
  void run_vm(const std::function<void(Deadline)>& bring_up) {
    const bool boots = record_.snapshots.resume.empty();
    // An emulated resume keeps a core busy for about a second, and dozens may be sharing that core.
    const bool is_slow = boots || vmm_.isolation() == "emulated";
    const Deadline deadline = options_.deadline.earlier(is_slow ? kBootBudget : kReadinessBudget);

    Rollback undo([&] { go_back(); });
    const Cgroup cgroup(root_, record_.id, Part::vm);
    cgroup.create(cgroup_limits(record_.machine, vmm_));
    Logs logs(sandbox_, cgroup, netns_);
    try {
      record_vm(start_vmm(cgroup, logs, deadline));
      bring_up(deadline);
    } catch (const Error& error) {
      const std::string words = logs.last_words();
      throw Error(error.code() == Exit::usage ? Exit::failed : error.code(),
                  boots ? "cannot boot" : "cannot resume",
                  words.empty()
                      ? error
                      : Error(error.code(), error.object(), cat(error.cause(), ": ", words), error.remedy()));
    }
    undo.commit();
  }

  Sandbox& sandbox_;
  Record& record_;
  const Record former_;
  const Root& root_;
  const Volume& volume_;
  const LaunchOptions& options_;
  const Vmm& vmm_;
  Fd netns_;
  Json platform_;
};

}  // namespace

void launch_sandbox(Sandbox& sandbox, const Volume& volume, const std::string& vmm_name,
                    const LaunchOptions& options) {
  release_vm(sandbox);
  Launcher(sandbox, volume, vmm_name, options).launch();
}

}  // namespace space
