#include "client/local_client.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/local_watch.h"
#include "common/file.h"
#include "common/text.h"
#include "gateway_state/advice.h"
#include "gateway_state/audit_log.h"
#include "os/process.h"
#include "sandbox/sandbox.h"
#include "sandbox/transit.h"

namespace space {
namespace {

// Other commands may overtake our wake, or put the sandbox to sleep again before we look, many times over.
constexpr auto kWakeBudget = 120s;

bool needs_wake(const Record& record) {
  if (record.state == State::paused || record.state == State::suspended) return true;
  if (record.state != State::running) throw wrong_state(record, "used");
  return record.vm->frozen || (record.gateway && (!record.gateway->alive() || record.gateway->stalled()));
}

// Taking the lock waits out a step that is under way, such as one that has yet to give a guest its identity.
Record running_record(const Root& root, const std::string& id, const Wake& wake) {
  Record record = Sandbox::lock(root, id).record();
  if (!wake && record.state != State::running) throw wrong_state(record, kAskedAsleep);
  if (!wake) return record;
  for (const Deadline deadline = kWakeBudget; needs_wake(record);) {
    const Exit code = wake(root, id);
    const Sandbox sandbox = Sandbox::lock(root, id);
    const std::uint64_t generation = std::exchange(record, sandbox.record()).generation;
    // Other conflicts, such as being in transit, do not pass.
    const bool overtaken = code == Exit::conflict && record.generation != generation && !transit_of(sandbox);
    const bool may_retry = (code == Exit::ok || overtaken) && !deadline.passed();
    if (!may_retry && needs_wake(record)) throw Error(Exit::failed, record.title(), "could not be woken");
  }
  return record;
}

}  // namespace

Fd hold_activity(const Root& root, const std::string& id, bool is_use) {
  // Even to be waiting for a sandbox makes the idle job give way.
  if (const auto record = is_use ? std::nullopt : read_record(root, id); record && !record->has_vm())
    throw wrong_state(*record, kAskedAsleep);
  Fd activity = open_if_exists(root.activity_path(id), O_RDONLY);
  if (!activity) throw Error(Exit::not_found, id, "no such sandbox");
  take_lock(activity, root.wait_for(title_of(root, id)), Lock::shared);
  if (is_use) futimens(activity.get(), nullptr);
  return activity;
}

std::string find_sandbox(const Root& root, const std::string& name, const Wake& wake) {
  try {
    return resolve_sandbox(root, name);
  } catch (const Error& error) {
    if (error.code() != Exit::not_found || !wake || !root.setting("SPACE_STORE")) throw;
  }
  const Exit code = wake(root, name);
  try {
    return resolve_sandbox(root, name);
  } catch (const Error&) {
    if (code == Exit::ok || code == Exit::not_found) throw;
    throw Error(code, name, "is not on this host, and could not be had from the store");
  }
}

// The activity lock comes first: the idle job must not suspend what we have just seen running.
LocalClient::LocalClient(Root root, const std::string& id, const Wake& wake)
    : root_(std::move(root)),
      only_looks_(!wake),
      patience_(parse_duration(root_.setting("SPACE_AGENT_TIMEOUT").value_or("60s"), "SPACE_AGENT_TIMEOUT")),
      activity_(hold_activity(root_, id, !only_looks_)),
      record_(running_record(root_, id, wake)),
      since_(audit_time()) {}

LocalClient::~LocalClient() {
  if (!only_looks_) futimens(activity_.get(), nullptr);
}

std::unique_ptr<SandboxWatch> LocalClient::watch() const {
  return std::make_unique<LocalWatch>(root_, record_, only_looks_);
}

Json LocalClient::advice() const {
  return advice_since({root_, record_.id, record_.family}, record_.title(), since_);
}

}  // namespace space
