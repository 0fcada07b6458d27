// What a signal to a session's client does to its command.
#include <csignal>

#include "client/session.h"
#include "common/random.h"
#include "common/text.h"

namespace space {
namespace {

// After the grace's KILL, or a hang-up: how long we stay for the result.
constexpr auto kLastWait = 10s;

bool asks_to_stop(int number) {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

}  // namespace

void Session::signal(int number) {
  const bool only_watching = request_.process && !request_.grace;
  if (!asks_to_stop(number)) return only_watching ? void() : forward(number, false);
  interrupted_ = true;
  if (only_watching || !requested_ || outcome_) throw Abandoned(number, {});
  connection_.refresh();
  leave_if_asleep(number);
  if (stop_signal_ != 0) return;
  if (!attached_ && !pending_signals_.empty()) abandon(number, "does not answer");

  forward(number, false);
  if (request_.grace && number != SIGQUIT) {
    stop_signal_ = number;
    kill_at_ = *request_.grace;
  } else if (interactive_ && (number == SIGTERM || number == SIGHUP)) {
    // An interactive shell ignores TERM, but not the loss of its terminal.
    stop_signal_ = number;
    hang_up_ = true;
    leave_at_ = kLastWait;
  }
}

// The command cannot get the signal, and nothing says when the sandbox will wake.
void Session::leave_if_asleep(int signal) const {
  const SandboxWatch& sandbox = connection_.sandbox();
  if (sandbox.asleep()) abandon(signal, cat("is ", name_of(sandbox.state())));
}

void Session::forward(int number, bool descendants) {
  pending_signals_.push_back({random_id(), number, descendants});
  if (attached_) send_signal(pending_signals_.back());
}

void Session::send_signal(const PendingSignal& signal) {
  connection_.send(Message(Type::signal)
                       .add(Field::process, *process_)
                       .add(Field::token, signal.token)
                       .add(Field::signal, signal.number)
                       .add(Field::descendants, signal.descendants));
}

void Session::enforce_grace() {
  if (leave_at_.passed()) {
    if (outcome_) throw Abandoned(stop_signal_, "the last of the output was not taken");
    abandon(stop_signal_, "has not ended the command");
  }
  if (!kill_at_.passed()) return;
  kill_at_ = Deadline::never();
  leave_at_ = kLastWait;
  if (!outcome_) forward(SIGKILL, true);
}

void Session::abandon(int signal, std::string_view why) const {
  const std::string name = client_.record().title();
  if (!process_) throw Abandoned(signal, cat("the sandbox ", why));
  const Offsets& at = output_.delivered();
  throw Abandoned(signal, cat("the sandbox ", why, "; process ", *process_, " is left in it"),
                  cat("space attach ", name, ' ', *process_, " --offset ", at[kStdout], ',', at[kStderr]));
}

}  // namespace space
