// One command, from the request to its exit code, over however many connections that takes.
//
// All state that matters is either in the guest or here, and none in a connection. So on each new one the
// session says everything again: which process, how far its output has come, the input and the signals that
// were not acknowledged. The agent knows each by a token or an offset, and acts on it once.
//
// A session touches nothing of the process that it is in: its owner gives it descriptors, signals and turns
// of an event loop, so one program can have many. A turn blocks only while it connects, for a few seconds at
// most.
#pragma once

#include <set>
#include <vector>

#include "client/connection.h"
#include "client/input.h"
#include "client/output.h"
#include "client/overtime.h"

namespace space {

struct SessionRequest {
  // A command to start, with only what the user gave; or else a process to attach to. A command without
  // arguments is the template's.
  Command command;
  std::set<std::string> unset_variables;  // of the sandbox's
  std::optional<std::uint64_t> process;
  Offsets from{};
  // So much of each stream may be lost after it was delivered, and so stays in the guest, as the result then
  // does. Less than half a window.
  std::uint64_t in_transit = 0;
  // The command is killed this long after the first signal that asks it to stop.
  std::optional<std::chrono::milliseconds> grace;
};

// The terminal at the client's end.
class Console {
 public:
  virtual ~Console() = default;
  // Whether the session's input is its keyboard.
  virtual bool at_keyboard() const = 0;
  virtual WindowSize window_size() const = 0;
  // While it is raw, Ctrl-C, Ctrl-Z and echo are the business of the guest's terminal.
  virtual void set_raw(bool raw) = 0;
};

// They are the owner's, and outlast the session.
struct SessionEnds {
  int input = -1;
  std::array<int, 2> output{};  // by Stream
  Console* console = nullptr;
  Output::Take take = {};  // in place of `output`
};

// The session ends because of a signal to its client, and leaves the process to itself.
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
  Session(const Client& client, const SessionRequest& request, const SessionEnds& ends);

  // Until finished(), each turn: watch(), run the set, advance().
  void watch(PollSet& set);
  void advance();
  bool finished() const;
  // Afterwards. Nothing for a detached command that has started.
  std::optional<Outcome> collect();

  // A signal to the client, which is mostly passed on. May throw Abandoned.
  void signal(int number);
  // A signal for the command, which means nothing to the session.
  void forward(int number, bool descendants);
  // The console's size may have changed.
  void resize();

  std::optional<std::uint64_t> process() const { return process_; }
  // In the guest. It is 0 if the agent does not say.
  std::uint64_t pid() const { return pid_; }
  bool has_attached() const { return ever_attached_; }
  const Output& output() const { return output_; }
  // Whether a signal has asked us to stop.
  bool interrupted() const { return interrupted_; }

 private:
  struct PendingSignal {
    std::string token;
    int number;
    bool descendants;
  };

  void introduce();
  void on_message(const Message& message);
  void on_attached(const Message& message);
  void report_progress();
  void keep_terminal();
  void enforce_timeout();

  // In session_signals.cc.

  void send_signal(const PendingSignal& signal);
  void enforce_grace();
  void leave_if_asleep(int signal) const;
  [[noreturn]] void abandon(int signal, std::string_view why) const;

  const Client& client_;
  const SessionRequest request_;
  Console* console_;
  const Command command_;
  const std::string token_;
  Connection connection_;
  Input input_;
  Output output_;
  Overtime overtime_;
  // As the turn began.
  bool guest_runs_ = false;
  bool waits_for_guest_ = false;

  std::optional<std::uint64_t> process_;
  std::uint64_t pid_ = 0;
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

  std::vector<PendingSignal> pending_signals_;
  bool interrupted_ = false;
  int stop_signal_ = 0;  // the one that began the grace
  Deadline kill_at_ = Deadline::never();
  Deadline leave_at_ = Deadline::never();
};

}  // namespace space
