#pragma once

#include <deque>
#include <optional>
#include <string>

#include "agent/cgroups.h"
#include "agent/launch.h"
#include "agent/process_input.h"
#include "agent/process_output.h"

namespace space::agent {

// A command, from its start until it is forgotten. It depends on no connection.
class Process {
 public:
  // `token` names the request, so that a client that asks again does not start a second.
  static std::shared_ptr<Process> start(std::uint64_t id, const std::string& token, const Command& command);

  std::uint64_t id() const { return id_; }
  const std::string& token() const { return token_; }
  pid_t pid() const { return pid_; }
  bool has_terminal() const { return has_terminal_; }
  ProcessInput& input() { return input_; }
  ProcessOutput& output() { return output_; }

  // Whether it is known yet if the program could be executed.
  bool launched() const { return !verdict_; }
  bool failed_to_launch() const { return leader_outcome_ && !leader_outcome_->detail.empty(); }
  // Set once the leader has ended and all that it wrote is in the spool.
  const std::optional<Outcome>& outcome() const { return outcome_; }
  ProcessState state() const;
  Message describe() const;

  // To the process group, which in a container is the process alone; or to every descendant. A repeated
  // `token` does nothing.
  void signal(int number, bool descendants, const std::string& token);
  // Sets files of its cgroup.
  void adjust(const std::vector<std::string>& settings) const { live_group().set(settings); }
  void resize(WindowSize size);
  // The reader of that stream has gone.
  void close_output(Stream stream);
  // A client has taken the outcome.
  void collect(bool keeps_result);
  // Whether nobody is expected to ask about it again.
  bool is_history() const { return collected_ && !detached_; }

  void watch(PollSet& set);
  // Call for each child that is reaped, and then advance().
  void reaped(pid_t pid, int status);
  // Acts on the deadlines that have passed and on the children that have ended.
  void advance(bool children_ended);

 private:
  Process(std::uint64_t id, std::string token, const Command& command, std::unique_ptr<CommandGroup> group,
          Launched launched, Deadline::Clock::time_point launched_at);

  const CommandGroup& live_group() const;
  void read_verdict();
  void enforce_timeout();
  void finish();

  std::uint64_t id_;
  std::string token_;
  std::vector<std::string> title_;  // the start of argv
  std::string note_;
  std::int64_t started_;
  Deadline::Clock::time_point launched_at_;
  pid_t pid_;
  bool detached_;
  bool has_terminal_;
  bool awaits_output_;
  bool contained_;
  std::unique_ptr<CommandGroup> group_;  // until it is empty
  Fd terminal_;
  Fd verdict_;
  ProcessInput input_;
  ProcessOutput output_;
  std::deque<std::string> signal_tokens_;

  Deadline next_signal_ = Deadline::never();
  int timeout_signal_ = 0;  // the last one that the timeout has sent
  std::optional<Outcome> leader_outcome_;
  std::optional<Deadline::Clock::time_point> ended_at_;  // if that was before its last words
  Deadline finish_by_ = Deadline::never();
  std::optional<Outcome> outcome_;
  bool collected_ = false;
};

}  // namespace space::agent
