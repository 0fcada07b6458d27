#include "client/client.h"

#include <sys/file.h>
#include <unistd.h>

#include "common/file.h"
#include "common/process.h"
#include "common/text.h"
#include "sandbox/sandbox.h"
#include "sandbox/stall.h"
#include "sandbox/transit.h"

namespace space {
namespace {

// Other commands may overtake our wake, or put the sandbox to sleep again before we look, many times over.
constexpr auto kWakeBudget = 120s;

// `space wake` says on our stderr why it fails. It gets neither our stdin nor our stdout, which are data.
int wake(const std::string& name_or_id) {
  return run({.argv = {tool_path("space"), "wake", name_or_id}, .fds = {{STDERR_FILENO, STDERR_FILENO}}});
}

bool needs_wake(const Record& record) {
  if (record.state == State::paused || record.state == State::suspended) return true;
  if (record.state != State::running) throw wrong_state(record, "used");
  return record.vm->frozen || (record.gateway && (!record.gateway->alive() || is_stalled(*record.gateway)));
}

// Taking the lock waits out a step that is under way, such as one that has yet to give a guest its identity.
Record running_record(const Root& root, const std::string& id) {
  Record record = Sandbox::lock(root, id).record();
  for (const Deadline deadline = kWakeBudget; needs_wake(record);) {
    const int code = wake(id);
    const Sandbox sandbox = Sandbox::lock(root, id);
    record = sandbox.record();
    // Being in transit is the one conflict that does not pass.
    const bool overtaken = code == static_cast<int>(Exit::conflict) && !transit_of(sandbox);
    const bool may_retry = (code == 0 || overtaken) && !deadline.passed();
    if (!may_retry && needs_wake(record)) throw Error(Exit::failed, record.title(), "could not be woken");
  }
  return record;
}

Fd hold_activity(const Root& root, const std::string& id) {
  Fd activity = open_if_exists(root.activity_path(id), O_RDONLY);
  if (!activity) throw Error(Exit::not_found, id, "no such sandbox");
  check(TEMP_FAILURE_RETRY(flock(activity.get(), LOCK_SH)), "lock", root.activity_path(id));
  futimens(activity.get(), nullptr);
  return activity;
}

}  // namespace

std::string find_sandbox(const Root& root, const std::string& name) {
  try {
    return resolve_sandbox(root, name);
  } catch (const Error& error) {
    if (error.code() != Exit::not_found || !root.setting("SPACE_STORE")) throw;
  }
  wake(name);
  return resolve_sandbox(root, name);
}

// The activity lock comes first: the idle job must not suspend what we have just seen running.
Client::Client(Root root, const std::string& id)
    : root_(std::move(root)),
      patience_(parse_duration(root_.setting("SPACE_AGENT_TIMEOUT").value_or("60s"), "SPACE_AGENT_TIMEOUT")),
      activity_(hold_activity(root_, id)),
      record_(running_record(root_, id)) {}

Client::~Client() { futimens(activity_.get(), nullptr); }

std::string Client::guest_path(std::string_view path) const {
  if (path.starts_with('/')) return std::string(path);
  const std::string& base = record_.command.workdir;
  return cat(base, base.ends_with('/') ? "" : "/", path);
}

Error Client::blame(const Error& error) const { return {error.code(), record_.title(), error.what()}; }

}  // namespace space
