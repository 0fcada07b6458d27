#include "space-exec/session.h"

#include <csignal>

#include "common/random.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"

namespace space::exec {

Session::Session(const Client& client, const Options& options, const SignalFd& signals)
    : client_(client),
      options_(options),
      signals_(signals),
      command_(with_defaults(options.command, client)),
      token_(random_id()),
      connection_(client, Connection::Probe::ping),
      input_(connection_, command_.takes_input && !command_.detached),
      output_(options.from),
      overtime_(command_.timeout, client.patience()),
      process_(options.process) {}

std::optional<Outcome> Session::run() {
  const Rollback restore_terminal([this] { raw_.reset(); });  // before anything is said about the end
  while (!finished()) turn();
  if (outcome_) connection_.send(Message(Type::collect));
  return outcome_;
}

bool Session::finished() const { return outcome_ ? output_.empty() : command_.detached && ever_attached_; }

void Session::turn() {
  PollSet set;
  set.add(signals_.fd(), POLLIN, [this] {
    while (const std::optional<int> number = signals_.next()) on_signal(*number);
  });
  set.wake_by(kill_at_.earlier(leave_at_));
  // Once the outcome is here, so is all the output, and the fate of the sandbox no longer matters.
  if (!outcome_) {
    if (connection_.connect()) introduce();
    attached_ &= connection_.connected();
    connection_.watch(set, [this](const Message& message) { on_message(message); });
    if (attached_) input_.watch(set);
  }
  output_.watch(set);
  const bool guest_runs = connection_.sandbox().reachable();
  const bool waits_for_guest = output_.empty();
  set.run();

  enforce_grace();
  if (outcome_) return;
  report_progress();
  connection_.check();
  if (interrupted_ && !pending_signals_.empty()) leave_if_asleep(pending_signals_.front().number);
  keep_terminal();
  const Offsets& delivered = output_.delivered();
  if (overtime_.exceeded(guest_runs, waits_for_guest, delivered[kStdout] + delivered[kStderr])) {
    raw_.reset();
    warn("the guest's agent has not ended the command, which may still be running");
    outcome_ = {.ending = Ending::timed_out, .code = SIGKILL};
  }
}

void Session::introduce() {
  attached_ = false;
  requested_ = true;
  Message request(process_ ? Type::attach : Type::start);
  request.add(Field::token, token_);
  if (process_) {
    // Only the first time: a client that has taken the input over since must keep it.
    request.add(Field::process, *process_).add(Field::takes_input, command_.takes_input && !ever_attached_);
    add_offsets(request, output_.delivered());
  } else {
    add_command(request, command_);
  }
  output_.forget_undelivered();
  acknowledged_ = output_.delivered();
  connection_.send(std::move(request));
}

void Session::on_message(const Message& message) {
  if (outcome_) return;
  const Type type = message.type();
  if (type == Type::exit) {
    outcome_ = outcome_in(message);
  } else if (!attached_) {
    on_attached(message.expect(Type::attached));
  } else if (type == Type::output || type == Type::gap) {
    output_.accept(message);
  } else if (type == Type::input_ack) {
    input_.acknowledge(message.number(Field::offset));
  } else if (type == Type::input_close) {
    input_.close();
  } else {
    const std::string token = message.expect(Type::done).text(Field::token);
    std::erase_if(pending_signals_, [&](const PendingSignal& signal) { return signal.token == token; });
  }
}

void Session::on_attached(const Message& message) {
  attached_ = ever_attached_ = true;
  if (!process_) process_ = message.number(Field::process);
  if (command_.detached) return;
  // The guest is asked only where we cannot know: it must not turn a plain command's terminal raw.
  has_terminal_ = options_.process ? message.flag(Field::terminal) : command_.terminal.has_value();
  interactive_ = has_terminal_ && command_.takes_input && at_keyboard();
  told_closed_ = {};
  if (interactive_) on_signal(SIGWINCH);
  input_.send_again();
  for (const PendingSignal& signal : pending_signals_) send_signal(signal);
}

void Session::report_progress() {
  // A peer that does not read gets no more to read.
  if (!attached_ || command_.detached || connection_.unsent() > 2 * kWindow) return;
  if (acknowledged_ != output_.delivered()) {
    acknowledged_ = output_.delivered();
    Message message(Type::output_ack);
    connection_.send(add_offsets(message, acknowledged_));
  }
  for (const Stream stream : kStreams) {
    if (!output_.reader_gone(stream) && !(hang_up_ && stream == kStdout)) continue;
    // One who only watches has no say in the process's fate.
    if (options_.process) throw Abandoned(SIGPIPE, {});
    if (!std::exchange(told_closed_[stream], true))
      connection_.send(Message(Type::output_close).add(Field::stream, stream));
  }
}

// While the sandbox sleeps the terminal is the user's again, so that Ctrl-C can end the wait.
void Session::keep_terminal() {
  const bool asleep = connection_.sandbox().asleep();
  if (interactive_ && !asleep && !raw_) raw_.emplace();
  if (asleep) raw_.reset();
  if (asleep && !was_asleep_) {
    progress(cat(client_.record().title(), " is ", name_of(connection_.sandbox().record().state),
                 "; waiting for it to wake"));
  }
  was_asleep_ = asleep;
}

}  // namespace space::exec
