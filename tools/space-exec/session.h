// One command, from the request to its exit code, over however many connections that takes.
//
// All state that matters is either in the guest or here, and none in a connection. So on each new one the
// session says everything again: which process, how far its output has come, the input and the signals that
// were not acknowledged. The agent knows each by a token or an offset, and acts on it once.
#pragma once

#include <vector>

#include "client/connection.h"
#include "protocol/signal_fd.h"
#include "space-exec/input.h"
#include "space-exec/options.h"
#include "space-exec/output.h"
#include "space-exec/overtime.h"
#include "space-exec/terminal.h"

namespace space::exec {

// Those that a session with these options handles.
std::vector<int> signals_for(const Options& options);

// The session ends because of a signal to us, and leaves the process to itself.
class Abandoned : public Error {
 public:
  Abandoned(int signal, std::string_view cause, std::string_view remedy = {})
      : Error(Exit::failed, {}, cause, remedy), signal_(signal) {}
  int signal() const { return signal_; }

 private:
  int signal_;
};

class Session {
 public:
  Session(const Client& client, const Options& options, const SignalFd& signals);

  // Nothing for a detached command that has started.
  std::optional<Outcome> run();

  std::optional<std::uint64_t> process() const { return process_; }
  const Output& output() const { return output_; }
  // Whether a signal has asked us to stop.
  bool interrupted() const { return interrupted_; }

 private:
  struct PendingSignal {
    std::string token;
    int number;
    bool descendants;
  };

  bool finished() const;
  void turn();
  void introduce();
  void on_message(const Message& message);
  void on_attached(const Message& message);
  void report_progress();
  void keep_terminal();

  // In session_signals.cc.
  void on_signal(int number);
  void forward(int number, bool descendants);
  void send_signal(const PendingSignal& signal);
  void enforce_grace();
  void leave_if_asleep(int signal) const;
  [[noreturn]] void abandon(int signal, std::string_view why) const;

  const Client& client_;
  const Options& options_;
  const SignalFd& signals_;
  const Command command_;
  const std::string token_;
  Connection connection_;
  Input input_;
  Output output_;
  Overtime overtime_;

  std::optional<std::uint64_t> process_;
  bool requested_ = false;  // on any connection
  bool ever_attached_ = false;
  bool attached_ = false;  // on the present connection
  std::optional<Outcome> outcome_;
  Offsets acknowledged_{};
  std::array<bool, 2> told_closed_{};

  bool interactive_ = false;  // a terminal at both ends, and our keyboard feeds it
  bool has_terminal_ = false;
  bool hang_up_ = false;
  bool was_asleep_ = false;
  std::optional<RawTerminal> raw_;

  std::vector<PendingSignal> pending_signals_;
  bool interrupted_ = false;
  int stop_signal_ = 0;  // the one that began the grace
  Deadline kill_at_ = Deadline::never();
  Deadline leave_at_ = Deadline::never();
};

}  // namespace space::exec
