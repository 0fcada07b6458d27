#pragma once

#include <sys/types.h>
#include <termios.h>

#include "agent_wire/command.h"
#include "client/session.h"
#include "common/fd.h"

namespace space {

// Whether stdin is a terminal that we may read without being stopped for it.
bool at_keyboard();
// Of whichever standard descriptor is a terminal; 24 by 80 if none is.
WindowSize window_size();

// Holds stdin's terminal in raw mode, so that Ctrl-C, Ctrl-Z and echo are the business of the guest's.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

  // After we were stopped: the shell has had the terminal meanwhile.
  void reassert() const;

 private:
  [[noreturn]] void guard(const Fd& lifeline) const;

  termios original_{};
  termios raw_{};
  // No destructor runs on SIGKILL, so a child waits for this pipe to end and restores the terminal then.
  Fd lifeline_;
  pid_t guard_ = 0;
};

// The terminal that this process has.
class OwnConsole final : public Console {
 public:
  bool at_keyboard() const override { return space::at_keyboard(); }
  WindowSize window_size() const override { return space::window_size(); }
  void set_raw(bool raw) override {
    if (raw && !raw_) raw_.emplace();
    if (!raw) raw_.reset();
  }
  void reassert() const {
    if (raw_) raw_->reassert();
  }

 private:
  std::optional<RawTerminal> raw_;
};

}  // namespace space
