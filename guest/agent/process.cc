#include "agent/process.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "agent/boot.h"
#include "common/units.h"

namespace space::agent {
namespace {

constexpr auto kTimeoutGrace = 5s;
// A descendant may hold the pipes for ever, so their end is not waited for. This is time enough for the last
// words of one such as the tee in `exec > >(tee log)`.
constexpr auto kLastWords = 200ms;
constexpr std::size_t kRememberedSignals = 64;

std::vector<std::string> title_of(const Command& command) {
  std::vector<std::string> title;
  std::size_t room = kMaxText;
  for (const std::string& argument : command.argv) {
    if (room == 0) break;
    title.push_back(argument.substr(0, room - 1));
    room -= title.back().size() + 1;
  }
  return title;
}

}  // namespace

std::shared_ptr<Process> Process::start(std::uint64_t id, const std::string& token, const Command& command) {
  auto group = std::make_unique<CommandGroup>(id, command.containment ? command.containment->within : 0);
  if (command.containment) group->set(command.containment->limits);
  const auto now = Deadline::Clock::now();
  Launched launched = launch(command, group->open());
  return std::shared_ptr<Process>(
      new Process(id, token, command, std::move(group), std::move(launched), now));
}

Process::Process(std::uint64_t id, std::string token, const Command& command,
                 std::unique_ptr<CommandGroup> group, Launched launched,
                 Deadline::Clock::time_point launched_at)
    : id_(id),
      token_(std::move(token)),
      title_(title_of(command)),
      note_(command.note),
      started_(unix_time()),
      launched_at_(launched_at),
      pid_(launched.pid),
      detached_(command.detached),
      has_terminal_(command.terminal.has_value()),
      awaits_output_(command.awaits_output),
      contained_(command.containment.has_value()),
      group_(std::move(group)),
      terminal_(std::move(launched.terminal)),
      verdict_(std::move(launched.verdict)),
      input_(std::move(launched.input), has_terminal_, token_),
      output_(std::move(launched.output), !detached_ && !command.outlives_client) {
  if (command.timeout > 0ms) next_signal_ = command.timeout;
}

ProcessState Process::state() const {
  if (outcome_) return group_ ? ProcessState::lingering : ProcessState::ended;
  return output_.full() ? ProcessState::blocked : ProcessState::running;
}

Message Process::describe() const {
  Message message(Type::process);
  message.add(Field::process, id_)
      .add(Field::pid, pid_)
      .add(Field::state, static_cast<std::uint64_t>(state()))
      .add(Field::seconds, started_)
      .add(Field::detached, detached_)
      .add(Field::terminal, has_terminal_)
      .add(Field::collected, collected_)
      .add(Field::note, note_)
      .add_all(Field::argument, title_);
  if (outcome_) add_outcome(message, *outcome_);
  return add_offsets(message, output_.spool().end());
}

const CommandGroup& Process::live_group() const {
  if (!group_) throw Error(Exit::conflict, "process " + std::to_string(id_), "has ended");
  return *group_;
}

void Process::signal(int number, bool descendants, const std::string& token) {
  if (std::ranges::count(signal_tokens_, token) > 0) return;
  if (descendants) {
    live_group().signal(number);
  } else if (contained_) {
    if (!leader_outcome_) kill(pid_, number);
  } else if (!leader_outcome_) {
    // A terminal sends these to its foreground job. Just after the fork there is no group yet.
    const pid_t job = terminal_ && (number == SIGINT || number == SIGQUIT) ? tcgetpgrp(terminal_.get()) : 0;
    if (kill(job > 1 ? -job : -pid_, number) < 0) kill(pid_, number);
  }
  signal_tokens_.push_back(token);
  if (signal_tokens_.size() > kRememberedSignals) signal_tokens_.pop_front();
}

void Process::resize(WindowSize size) {
  if (terminal_) set_window_size(terminal_, size);
}

void Process::close_output(Stream stream) {
  output_.close(stream);
  if (!has_terminal_) return;
  // Closing the last copy of the master hangs the terminal up.
  input_.close();
  terminal_.reset();
}

void Process::collect(bool keeps_result) {
  if (!outcome_) return;
  collected_ |= !keeps_result;
  output_.stop_waiting_for_reader();
}

void Process::watch(PollSet& set) {
  if (verdict_) set.add(verdict_.get(), POLLIN, [this] { read_verdict(); });
  input_.watch(set);
  output_.watch(set);
  if (outcome_) return;
  set.wake_by(next_signal_);
  set.wake_by(finish_by_);
}

void Process::read_verdict() {
  std::array<char, PIPE_BUF> text;
  const ssize_t count = verdict_ ? read(verdict_.get(), text.data(), text.size()) : 0;
  if (count < 0) return;
  verdict_.reset();
  if (count > 0)
    leader_outcome_ = {.ending = static_cast<Ending>(text[0]), .detail = std::string(&text[1], count - 1)};
}

void Process::reaped(pid_t pid, int status) {
  if (pid != pid_ || outcome_) return;
  read_verdict();
  verdict_.reset();
  if (!leader_outcome_) {
    leader_outcome_ = WIFEXITED(status) ? Outcome{.ending = Ending::exited, .code = WEXITSTATUS(status)}
                                        : Outcome{.ending = Ending::signalled, .code = WTERMSIG(status)};
  }
  if (timeout_signal_ != 0 || awaits_output_) return;
  next_signal_ = Deadline::never();
  ended_at_ = Deadline::Clock::now();
  finish_by_ = kLastWords;
}

void Process::enforce_timeout() {
  timeout_signal_ = timeout_signal_ == 0 ? SIGTERM : SIGKILL;
  next_signal_ = timeout_signal_ == SIGTERM ? Deadline(kTimeoutGrace) : Deadline::never();
  // Only a process that is stuck in the kernel makes us wait this out.
  if (timeout_signal_ == SIGKILL) finish_by_ = kTimeoutGrace;
  attempt([this] {
    group_->signal(timeout_signal_);
    group_->signal(SIGCONT);
  });
}

void Process::advance(bool children_ended) {
  if (!outcome_) {
    if (next_signal_.passed()) enforce_timeout();
    // After a timeout the result waits for the whole group, so that nothing of it runs on behind a 124.
    const bool is_over = leader_outcome_ && (timeout_signal_ != 0 ? !group_->populated() : output_.closed());
    if (!is_over && !finish_by_.passed()) return;
    finish();
  } else if (!children_ended) {
    return;
  }
  if (group_ && !group_->populated()) group_.reset();
}

void Process::finish() {
  std::string().swap(note_);
  output_.drain();
  input_.close();
  if (has_terminal_) close_output(kStdout);
  verdict_.reset();
  outcome_ =
      timeout_signal_ != 0 ? Outcome{.ending = Ending::timed_out, .code = timeout_signal_} : *leader_outcome_;
  outcome_->out_of_memory = outcome_->code != 0 && group_->lost_a_process_to_oom();
  outcome_->duration_us = (ended_at_.value_or(Deadline::Clock::now()) - launched_at_) / 1us;
  outcome_->cpu_time_us = group_->cpu_time_us();
  outcome_->peak_memory_bytes = group_->peak_memory_bytes();
}

}  // namespace space::agent
