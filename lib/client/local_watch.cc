#include "client/local_watch.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "common/text.h"
#include "root/guest_end.h"
#include "sandbox/sandbox.h"
#include "sandbox/teardown.h"
#include "vmm/agent_channel.h"

namespace space {
namespace {

// Closing an inotify descriptor waits for a grace period, which takes longer than a short command does. So
// there is none at first. It is also how often we look if the host has no inotify instance left to give.
constexpr auto kUnwatched = 250ms;

bool has_ended(const Record& record) {
  return record.state == State::stopped || record.state == State::failed;
}

Fd open_vmm(const Record& record) { return record.vm ? record.vm->process.open() : Fd(); }

}  // namespace

LocalWatch::LocalWatch(const Root& root, const Record& known, bool only_looks)
    : root_(root),
      record_(known),
      timeline_(known.timeline),
      only_looks_(only_looks),
      vmm_(open_vmm(record_)),
      next_look_(kUnwatched) {}

void LocalWatch::watch(PollSet& set) {
  set.wake_by(stale_ ? 0s : next_look_);
  set.add(vmm_.get(), POLLIN, [this] { stale_ = true; });
  set.add(notices_.get(), POLLIN, [this] {
    std::array<char, 4096> events;
    stale_ |= read(notices_.get(), events.data(), events.size()) > 0;
  });
}

void LocalWatch::start_notices() {
  // A node has hundreds of clients in its pods for good, and root's 128 instances are the kubelet's too.
  if (record_.machine.image_drive) {
    next_look_ = 1s;
    stale_ = true;
    return;
  }
  notices_ = Fd(inotify_init1(IN_CLOEXEC | IN_NONBLOCK));
  const std::string directory = root_.sandbox_dir(record_.id);
  if (inotify_add_watch(notices_.get(), directory.c_str(), IN_MOVED_TO | IN_DELETE | IN_MOVE_SELF) < 0)
    notices_.reset();
  // A guest that halts changes neither the record nor its VMM.
  inotify_add_watch(notices_.get(), cat(directory, '/', kGuestEndFile).c_str(), IN_MODIFY);
  next_look_ = notices_ ? Deadline::never() : kUnwatched;
  stale_ = true;
}

Record LocalWatch::current_record() const {
  std::optional<Record> record = read_record(root_, record_.id);
  // A step may have ended the VMM on purpose, and not have recorded that yet.
  if (record && has_ended(*record)) {
    try {
      record = lock_after_removal(root_, record_.id).record();
    } catch (const Error& error) {
      if (error.code() != Exit::not_found) throw;
      record.reset();
    }
  }
  if (!record) throw Error(Exit::not_found, {}, "the sandbox was removed");
  return std::move(*record);
}

bool LocalWatch::interrupted() {
  if (next_look_.passed()) start_notices();
  if (!std::exchange(stale_, false)) return false;
  const auto before = std::pair(record_.state, record_.cuts);
  record_ = current_record();
  vmm_ = open_vmm(record_);
  if (has_ended(record_)) {
    throw Error(Exit::conflict, {}, record_.reason.empty() ? "the sandbox was stopped" : record_.reason,
                record_.state == State::failed ? cat("see `space logs ", record_.title(), '`') : "");
  }
  if (record_.timeline != timeline_)
    throw Error(Exit::conflict, {}, "the sandbox was rolled back or restarted");
  if (asleep() && only_looks_) throw Error(Exit::conflict, {}, wrong_state(record_, kAskedAsleep).cause());
  // The VMM may have died since the record was read, and then no event would tell.
  stale_ = !asleep() && !vmm_;
  return std::pair(record_.state, record_.cuts) != before;
}

Fd LocalWatch::dial(Deadline deadline) { return dial_agent(root_, record_, deadline); }

// A step of some pipeline gets as long as anyone would wait for it.
bool LocalWatch::excuses(std::chrono::milliseconds overdue) const {
  return overdue < root_.wait_for({}).patience && !Sandbox::try_lock(root_, record_.id);
}

Error LocalWatch::no_answer() const {
  const ProcessId& vmm = record_.vm->process;
  return {Exit::conflict,
          {},
          cat("the guest's agent does not answer", vmm.stopped() ? ": its VMM is stopped" : ""),
          vmm.stopped() ? cat("kill -CONT ", vmm.pid) : cat("see `space logs ", record_.title(), '`')};
}

}  // namespace space
