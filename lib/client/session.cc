#include "client/session.h"

#include <csignal>

#include "common/random.h"
#include "common/report.h"
#include "common/text.h"
#include "sandbox/template_command.h"

namespace space {

namespace {

// The command with the sandbox's environment, directory and user beneath the user's own.
Command with_defaults(const SessionRequest& request, const Client& client) {
  const Record& record = client.record();
  Command command = request.command;
  // An env file may hold the very secret that a placeholder stands for, so the guest is not even sent it.
  StringMap variables = record.gateway_env;
  variables.insert(record.command.env.begin(), record.command.env.end());
  std::vector<std::string> defaults;
  for (const auto& [key, value] : variables) {
    if (!request.unset_variables.contains(key)) defaults.push_back(cat(key, '=', value));
  }
  command.environment.insert(command.environment.begin(), defaults.begin(), defaults.end());
  command.workdir = command.workdir.empty() ? record.command.workdir : client.guest_path(command.workdir);
  if (command.argv.empty()) command.argv = template_command(record.template_name, record.command);
  if (command.user.empty()) command.user = record.command.user;
  return command;
}

}  // namespace

Session::Session(const Client& client, const SessionRequest& request, const SessionEnds& ends)
    : client_(client),
      request_(request),
      console_(ends.console),
      command_(request.process ? request.command : with_defaults(request, client)),
      token_(random_id()),
      connection_(client, Connection::Probe::ping),
      input_(connection_, command_.takes_input && !command_.detached ? ends.input : -1),
      output_(ends.take ? Output(ends.take, request.from) : Output(ends.output, request.from)),
      overtime_(command_.timeout, client.patience()),
      process_(request.process) {}

bool Session::finished() const { return outcome_ ? output_.empty() : command_.detached && ever_attached_; }

std::optional<Outcome> Session::collect() {
  if (outcome_)
    connection_.send(request_.in_transit > 0 ? Message(Type::collect).add(Field::detached, true)
                                             : Message(Type::collect));
  return outcome_;
}

void Session::watch(PollSet& set) {
  set.wake_by(kill_at_.earlier(leave_at_));
  // Once the outcome is here, so is all the output, and the fate of the sandbox no longer matters.
  if (!outcome_) {
    if (connection_.connect()) introduce();
    attached_ &= connection_.connected();
    connection_.watch(set, [this](const Message& message) { on_message(message); });
    if (attached_) input_.watch(set);
  }
  output_.watch(set);
  guest_runs_ = connection_.sandbox().reachable();
  waits_for_guest_ = output_.empty();
  if (guest_runs_ && command_.timeout != 0ms) set.wake_by(1s);
}

void Session::advance() {
  enforce_grace();
  if (outcome_) return;
  report_progress();
  connection_.check();
  if (interrupted_ && !pending_signals_.empty()) leave_if_asleep(pending_signals_.front().number);
  keep_terminal();
  enforce_timeout();
}

void Session::enforce_timeout() {
  const Offsets& delivered = output_.delivered();
  const bool exceeded =
      overtime_.exceeded(guest_runs_, waits_for_guest_, delivered[kStdout] + delivered[kStderr]);
  const bool is_lost = overtime_.is_lost(connection_.unanswered_for());
  if (!exceeded && !is_lost) return;
  if (is_lost && !requested_) throw connection_.no_answer();
  if (interactive_) console_->set_raw(false);
  warn("the guest's agent has not ended the command, which may still be running");
  outcome_ = {.ending = Ending::timed_out, .code = SIGKILL};
}

void Session::introduce() {
  attached_ = false;
  requested_ = true;
  Message request(process_ ? Type::attach : command_.containment ? Type::start_contained : Type::start);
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
  pid_ = message.number(Field::pid, INT32_MAX);
  if (command_.detached) return;
  // The guest is asked only where we cannot know: it must not turn a plain command's terminal raw.
  has_terminal_ = request_.process ? message.flag(Field::terminal) : command_.terminal.has_value();
  interactive_ = has_terminal_ && command_.takes_input && console_ != nullptr && console_->at_keyboard();
  told_closed_ = {};
  if (interactive_) resize();
  input_.send_again();
  for (const PendingSignal& signal : pending_signals_) send_signal(signal);
}

void Session::resize() {
  const bool ours = interactive_ || !request_.process;
  if (!attached_ || !has_terminal_ || !ours || console_ == nullptr) return;
  Message message(Type::resize);
  connection_.send(add_window(message, console_->window_size()));
}

void Session::report_progress() {
  // A peer that does not read gets no more to read.
  if (!attached_ || command_.detached || connection_.unsent() > 2 * kWindow) return;
  if (acknowledged_ != output_.delivered()) {
    acknowledged_ = output_.delivered();
    Message message(Type::output_ack);
    Offsets safe = acknowledged_;
    for (const Stream stream : kStreams)
      safe[stream] =
          std::max(request_.from[stream] + request_.in_transit, safe[stream]) - request_.in_transit;
    connection_.send(add_offsets(message, safe));
  }
  for (const Stream stream : kStreams) {
    if (!output_.reader_gone(stream) && !(hang_up_ && stream == kStdout)) continue;
    // One who only watches has no say in the process's fate.
    if (request_.process) throw Abandoned(SIGPIPE, {});
    if (!std::exchange(told_closed_[stream], true))
      connection_.send(Message(Type::output_close).add(Field::stream, stream));
  }
}

// While the sandbox sleeps the terminal is the user's again, so that Ctrl-C can end the wait.
void Session::keep_terminal() {
  const bool asleep = connection_.sandbox().asleep();
  if (interactive_) console_->set_raw(!asleep);
  if (asleep && !was_asleep_) {
    progress(cat(client_.record().title(), " is ", name_of(connection_.sandbox().state()),
                 "; waiting for it to wake"));
  }
  was_asleep_ = asleep;
}

}  // namespace space
