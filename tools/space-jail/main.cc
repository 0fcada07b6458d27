#include <sys/mman.h>

#include <atomic>

#include "agent_wire/control.h"
#include "cli/tool.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "driver/alarm.h"
#include "driver/setup.h"
#include "installation/vmm_choice.h"
#include "pipe/spec_flags.h"
#include "pipe/step.h"
#include "sandbox/teardown.h"
#include "sandbox/transit.h"
#include "snapshot/snapshot.h"
#include "space-jail/launch.h"
#include "space-jail/resize.h"
#include "vmm/agent_channel.h"
#include "vmm/run_state.h"

namespace space {
namespace {

struct UpFlags {
  bool or_boot = false;
  bool no_boot = false;
  Spec size;
};

// Shared by the workers, so that one command warns once however many VMs it launches.
std::atomic_flag& shared_flag() {
  void* page =
      mmap(nullptr, sizeof(std::atomic_flag), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) throw Error::from_errno("map memory", {});
  return *new (page) std::atomic_flag;
}

void warn_of_emulation(const VmmChoice& choice, std::atomic_flag& warned) {
  if (!choice.fallback_reason || warned.test_and_set()) return;
  warn(cat("emulating with QEMU, which is not a security boundary: ", *choice.fallback_reason,
           " (SPACE_VMM=qemu accepts that)"));
}

Deadline deadline_of(const Json& descriptor) {
  if (!descriptor.has("deadline")) return Deadline::never();
  const auto left = std::chrono::seconds(descriptor["deadline"].natural() - unix_time());
  if (left <= 0s) throw Error(Exit::failed, {}, "the deadline has passed");
  return left;
}

// A restored guest's first command is several times slower than its second. In a pool nobody waits for the
// first.
void warm_up(Sandbox& sandbox) {
  const Deadline deadline = kReadinessBudget;
  rehearse_command(connect_agent(sandbox.root(), sandbox.record(), deadline), deadline);
}

void up(Step& step, const UpFlags& flags, std::atomic_flag& warned) {
  step.follow(Direction::up);
  Sandbox& sandbox = step.sandbox();
  Record& record = step.record();
  if (!record.peer.empty()) throw Error(Exit::conflict, {}, "has a peer in place of a VM");
  if (flags.no_boot && (record.state == State::stopped || record.state == State::failed))
    throw wrong_state(record, "woken");
  resize(sandbox, flags.size);
  const Deadline deadline = deadline_of(step.input());
  const Deadline ready = deadline.earlier(kReadinessBudget);
  const bool from_pool = record.state == State::created && record.vm && record.vm->boot == "pool";

  if (record.state == State::running) {
    if (!record.vm->trusts_gateway && record.gateway) identify_guest(sandbox, ready);
  } else if (record.state == State::paused) {
    resume_vm(sandbox, ready);
  } else {
    require_settled(sandbox);
    const VmmChoice choice = choose_vmm(step.root());
    warn_of_emulation(choice, warned);
    if (from_pool && record.vm->process.alive()) {
      identify_guest(sandbox, ready);
    } else {
      const Fd artifacts = hold_artifacts(step.root());
      launch_sandbox(sandbox, Volume::open(step.root()), choice.vmm,
                     {driver::ensure_installation(step.root()), flags.or_boot, deadline,
                      step.input().has(kGatewayStarting)});
    }
    if (!record.pool.empty()) warm_up(sandbox);
  }
  touch(step.root().activity_path(record.id));
  driver::start_timer(sandbox);
  step.finish();
}

// The disk then needs no recovery, and has every write.
void halt(Sandbox& sandbox) {
  Record& record = sandbox.record();
  try {
    if (record.state == State::paused) resume_vm(sandbox, 10s);
    sync_guest(connect_agent(sandbox.root(), record, 10s), kReadinessBudget);
    // A halted guest takes no more work, so the record must not say `running` of it.
    apply(record, Event::stop);
    sandbox.save();
    halt_guest(connect_agent(sandbox.root(), record, 10s), kReadinessBudget);
  } catch (const Error& error) {
    warn(cat(record.title(), ": its disk is as after a power cut: ", error.what()));
  }
}

void down(Step& step, bool stop) {
  if (stop) step.begin(State::stopped);
  const State aim = step.follow(Direction::down);
  Record& record = step.record();
  const Volume volume = Volume::open(step.root());
  if (aim == State::stopped && record.state != State::created) {
    if (record.has_vm()) halt(step.sandbox());
    discard_memory(step.sandbox(), volume);
    apply(record, Event::stop);
    // Before the VMM is killed, so that nobody sees a VM that has died.
    step.sandbox().save();
  }
  release_vm(step.sandbox());
  step.sandbox().save();
  remove_all_but_drives(volume.sandbox_path(record.id));
  drop_unused_objects(step.sandbox(), volume);
}

int jail(int argc, char** argv) {
  CommandLine command_line(
      "Launches each sandbox's jailed VMM, from its snapshot or by booting its disk.",
      {"space-create | space-net | space-jail | space-exec -- uname -r", "space-jail down dev"});
  StepOptions options;
  UpFlags flags;
  bool stop = false;
  CommandLine down_verb =
      command_line.verb("down", "End the VMM; a guest that is not suspended is halted first");
  down_verb.flag("--stop", stop, "give up the memory of a suspended sandbox too");
  command_line.flag("--or-boot", flags.or_boot,
                    "boot the disk if the snapshot cannot be loaded on this host");
  command_line.flag("--no-boot", flags.no_boot, "refuse a sandbox that has stopped or failed");
  SpecFlags size;
  size.add_to(command_line, std::span(Spec::kMachineOptions).first(3));
  options.add_to(command_line);
  command_line.parse(argc, argv);
  size.apply_to(flags.size);

  const Root root = open_root(options);
  options.gone_is_done = down_verb.given();
  if (down_verb.given()) return run_steps(root, options, [&](Step& step) { down(step, stop); });
  std::atomic_flag& warned = shared_flag();
  return run_steps(root, options, [&](Step& step) { up(step, flags, warned); });
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::jail(argc, argv); }, {.in_pipeline = true});
}
