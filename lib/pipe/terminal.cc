#include "pipe/terminal.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace space {

bool at_keyboard() {
  if (isatty(STDIN_FILENO) == 0) return false;
  const pid_t foreground = tcgetpgrp(STDIN_FILENO);  // fails if it is not our controlling terminal
  return foreground < 0 || foreground == getpgrp();
}

WindowSize window_size() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    winsize size{};
    if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_row > 0) return {size.ws_row, size.ws_col};
  }
  return {};
}

RawTerminal::RawTerminal() {
  check(tcgetattr(STDIN_FILENO, &original_), "examine the terminal");
  raw_ = original_;
  cfmakeraw(&raw_);
  Pipe lifeline = make_pipe();
  guard_ = check(fork(), "start a process");
  if (guard_ == 0) guard(lifeline.read);
  lifeline_ = std::move(lifeline.write);
  reassert();
}

RawTerminal::~RawTerminal() {
  tcsetattr(STDIN_FILENO, TCSADRAIN, &original_);
  kill(guard_, SIGKILL);
  waitpid(guard_, nullptr, 0);
}

void RawTerminal::reassert() const { tcsetattr(STDIN_FILENO, TCSADRAIN, &raw_); }

void RawTerminal::guard(const Fd& lifeline) const {
  // Out of reach of a signal to our group, and of job control. It keeps neither a lock nor a connection.
  setsid();
  dup2(lifeline.get(), STDOUT_FILENO);
  close_range(STDERR_FILENO, ~0U, 0);
  wait_for(STDOUT_FILENO, POLLIN, Deadline::never());
  // An interactive shell may have been quicker, and set modes of its own.
  termios now{};
  if (tcgetattr(STDIN_FILENO, &now) == 0 && now.c_lflag == raw_.c_lflag && now.c_oflag == raw_.c_oflag) {
    tcsetattr(STDIN_FILENO, TCSANOW, &original_);
  }
  _exit(0);
}

}  // namespace space
