#include "sandbox/lifecycle.h"

#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

namespace space {

Overtaken::Overtaken(std::string_view sandbox, std::string_view by)
    : Error(Exit::conflict, sandbox, cat("overtaken: ", by)) {}

Fd announce_step(const Root& root) {
  root.prepare();
  return lock_file(root.path("run/steps.lock"), Lock::shared);
}

bool ends_pipeline() {
  struct stat status{};
  return fstat(STDOUT_FILENO, &status) == 0 && !S_ISFIFO(status.st_mode) && !S_ISSOCK(status.st_mode);
}

Ticket begin_lifecycle(Record& record, State aim) {
  const Lifecycle& current = record.lifecycle;
  if (current.aim != aim || (current.finished && record.state != aim)) {
    record.lifecycle = {.aim = aim, .generation = ++record.generation};
  }

  return {aim, record.generation};
}

bool is_under_way(const Root& root, const Record& record) {
  const auto status = status_of(root.record_path(record.id));
  if (record.lifecycle.finished || !status) return false;
  const std::chrono::seconds since_last_step(unix_time() - status->st_mtim.tv_sec);
  if (record.lifecycle.by_hand) return since_last_step < 24h;
  // The tools of a pipeline start together, so when none runs, none is to come. On a host that is never so
  // quiet, time decides: this is longer than any step's budget.
  return since_last_step < 15min && !try_lock_file(root.path("run/steps.lock"));
}

Ticket follow_lifecycle(Record& record, const std::optional<Ticket>& ticket, Direction direction) {
  const bool up = direction == Direction::up;
  if (!ticket || (ticket->aim == State::running) != up) {
    const State rest = record.state == State::suspended ? State::suspended : State::stopped;
    return begin_lifecycle(record, up ? State::running : rest);
  }
  if (ticket->generation < record.lifecycle.generation || ticket->aim != record.lifecycle.aim) {
    throw Overtaken(record.title(), cat("another command wants it ", name_of(record.lifecycle.aim)));
  }
  return {ticket->aim, record.generation};
}

}  // namespace space
