#include "agent_wire/command.h"

#include <csignal>

namespace space {
namespace {

std::optional<std::uint64_t> number_if_given(const Message& message, Field field) {
  return message.has(field) ? std::optional(message.number(field)) : std::nullopt;
}

}  // namespace

Message& add_offsets(Message& message, const Offsets& offsets) {
  return message.add(Field::stdout_offset, offsets[kStdout]).add(Field::stderr_offset, offsets[kStderr]);
}

Offsets offsets_in(const Message& message) {
  return {message.number(Field::stdout_offset), message.number(Field::stderr_offset)};
}

Message& add_window(Message& message, WindowSize size) {
  return message.add(Field::rows, size.rows).add(Field::columns, size.columns);
}

WindowSize window_in(const Message& message) {
  return {static_cast<std::uint16_t>(message.number(Field::rows, UINT16_MAX)),
          static_cast<std::uint16_t>(message.number(Field::columns, UINT16_MAX))};
}

Message& add_command(Message& message, const Command& command) {
  if (command.terminal) add_window(message.add(Field::terminal, true), *command.terminal);
  if (command.outlives_client) message.add(Field::outlives_client, true);
  if (command.awaits_output) message.add(Field::awaits_output, true);
  if (!command.note.empty()) message.add(Field::note, command.note);
  if (const auto& containment = command.containment) {
    message.add(Field::plan, containment->plan)
        .add(Field::filter, containment->filter)
        .add(Field::within, containment->within)
        .add_all(Field::attribute, containment->limits);
  }
  return message.add(Field::workdir, command.workdir)
      .add(Field::user, command.user)
      .add(Field::timeout_ms, command.timeout.count())
      .add(Field::detached, command.detached)
      .add(Field::takes_input, command.takes_input)
      .add_all(Field::argument, command.argv)
      .add_all(Field::variable, command.environment);
}

Command command_in(const Message& message) {
  Command command{.argv = message.all(Field::argument),
                  .environment = message.all(Field::variable),
                  .workdir = message.text(Field::workdir),
                  .user = message.text(Field::user),
                  .timeout = std::chrono::milliseconds(message.number(Field::timeout_ms)),
                  .detached = message.flag(Field::detached),
                  .takes_input = message.flag(Field::takes_input),
                  .outlives_client = message.flag(Field::outlives_client),
                  .awaits_output = message.flag(Field::awaits_output),
                  .note = message.text(Field::note, kMaxNote)};
  if (command.argv.empty()) throw Violation("a command without a name");
  if (message.flag(Field::terminal)) command.terminal = window_in(message);
  if (message.type() == Type::start_contained) {
    command.containment = {message.text(Field::plan, kMaxFrame),
                           std::string(message.bytes(Field::filter, kMaxData)), message.number(Field::within),
                           message.all(Field::attribute)};
  }
  return command;
}

Message& add_outcome(Message& message, const Outcome& outcome) {
  if (outcome.duration_us) message.add(Field::duration_us, *outcome.duration_us);
  if (outcome.cpu_time_us) message.add(Field::cpu_time_us, *outcome.cpu_time_us);
  if (outcome.peak_memory_bytes) message.add(Field::peak_memory, *outcome.peak_memory_bytes);
  return message.add(Field::ending, static_cast<std::uint64_t>(outcome.ending))
      .add(Field::code, outcome.code)
      .add(Field::out_of_memory, outcome.out_of_memory)
      .add(Field::text, std::string_view(outcome.detail).substr(0, kMaxText));
}

Outcome outcome_in(const Message& message) {
  const auto ending =
      static_cast<Ending>(message.number(Field::ending, static_cast<std::uint64_t>(Ending::cannot_run)));
  return {.ending = ending,
          .code = static_cast<int>(message.number(Field::code, ending == Ending::signalled ? NSIG - 1 : 255)),
          .out_of_memory = message.flag(Field::out_of_memory),
          .detail = message.text(Field::text),
          .duration_us = number_if_given(message, Field::duration_us),
          .cpu_time_us = number_if_given(message, Field::cpu_time_us),
          .peak_memory_bytes = number_if_given(message, Field::peak_memory)};
}

}  // namespace space
