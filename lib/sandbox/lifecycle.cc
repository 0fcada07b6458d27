#include "sandbox/lifecycle.h"

#include <unistd.h>

#include "common/file.h"
#include "common/text.h"

namespace space {

Overtaken::Overtaken(std::string_view sandbox, std::string_view by)
    : Error(Exit::conflict, sandbox, cat("overtaken: ", by)) {}

const ProcessId& pipeline_shell() {
  static const ProcessId shell = [] {
    try {
      return getppid() > 1 ? ProcessId::of(getppid()) : ProcessId{};
    } catch (const Error&) {
      return ProcessId{};
    }
  }();
  return shell;
}

Ticket begin_lifecycle(Record& record, State aim) {
  const Lifecycle& current = record.lifecycle;
  if (current.aim != aim || (current.finished && record.state != aim)) {
    record.lifecycle = {.aim = aim, .generation = ++record.generation};
  }
  if (!current.finished) record.lifecycle.shell = pipeline_shell();
  return {aim, record.generation};
}

bool is_under_way(const Root& root, const Record& record) {
  // An interactive shell outlives its pipelines, so there is a limit too. It is far above any step's budget.
  constexpr std::int64_t kLongestPauseSeconds = 3600;
  const auto status = status_of(root.record_path(record.id));
  return !record.lifecycle.finished && record.lifecycle.shell.alive() && status &&
         unix_time() - status->st_mtim.tv_sec < kLongestPauseSeconds;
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
