#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/deadline.h"

namespace space {

// Owns a file descriptor. Every descriptor that the tools open is close-on-exec.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.release()) {}
  Fd& operator=(Fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~Fd() { reset(); }

  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  int release() { return std::exchange(fd_, -1); }
  void reset(int fd = -1);
  // A path that names the very object that is open, for calls that take no descriptor.
  std::string proc_path() const;

 private:
  int fd_ = -1;
};

struct Pipe {
  Fd read;
  Fd write;
};
Pipe make_pipe();

void set_nonblocking(int fd);

// Waits for poll(2) `events`, or a hang-up. Returns false at the deadline.
bool wait_for(int fd, short events, Deadline deadline);

// These throw on an error; at the deadline its system_error() is ETIMEDOUT.
// read_some returns 0 at the end of the input.
std::size_t read_some(int fd, std::span<char> buffer, Deadline deadline = Deadline::never());
std::string read_all(int fd, std::size_t limit, Deadline deadline = Deadline::never());
// The deadline binds only a non-blocking descriptor.
void write_all(int fd, std::string_view bytes, Deadline deadline = Deadline::never());

}  // namespace space
