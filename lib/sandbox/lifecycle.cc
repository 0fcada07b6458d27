#include "sandbox/lifecycle.h"

#include "common/text.h"

namespace space {

Overtaken::Overtaken(std::string_view sandbox, std::string_view by)
    : Error(Exit::conflict, sandbox, cat("overtaken: ", by)) {}

Ticket begin_lifecycle(Record& record, State aim) {
  const Lifecycle& current = record.lifecycle;
  if (current.aim != aim || (current.finished && record.state != aim)) {
    record.lifecycle = {.aim = aim, .generation = ++record.generation};
  }
  return {aim, record.generation};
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
