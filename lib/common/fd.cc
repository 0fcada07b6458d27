#include "common/fd.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>

#include "common/error.h"
#include "common/text.h"

namespace space {

void Fd::reset(int fd) {
  if (fd_ >= 0) close(fd_);
  fd_ = fd;
}

std::string Fd::proc_path() const { return cat("/proc/self/fd/", fd_); }

Pipe make_pipe() {
  std::array<int, 2> ends{};
  check(pipe2(ends.data(), O_CLOEXEC), "make a pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

void set_nonblocking(int fd) {
  check(fcntl(fd, F_SETFL, check(fcntl(fd, F_GETFL), "get file flags") | O_NONBLOCK), "set file flags");
}

bool wait_for(int fd, short events, Deadline deadline) {
  pollfd entry{.fd = fd, .events = events};
  for (;;) {
    const int ready = poll(&entry, 1, deadline.poll_timeout());
    if (ready > 0) return true;
    if (ready < 0 && errno != EINTR) throw Error::from_errno("poll", {});
    if (deadline.passed()) return false;
  }
}

std::size_t read_some(int fd, std::span<char> buffer, Deadline deadline) {
  for (;;) {
    if (!wait_for(fd, POLLIN, deadline)) throw Error::from_errno("read", {}, ETIMEDOUT);
    const ssize_t count = read(fd, buffer.data(), buffer.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR && errno != EAGAIN) throw Error::from_errno("read", {});
  }
}

std::string read_all(int fd, std::size_t limit, Deadline deadline) {
  std::string bytes;
  std::array<char, 16384> buffer;
  while (const std::size_t count = read_some(fd, buffer, deadline)) {
    if (count > limit - bytes.size()) throw Error(Exit::usage, {}, cat("larger than ", limit, " bytes"));
    bytes.append(buffer.data(), count);
  }
  return bytes;
}

void write_all(int fd, std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    const ssize_t count = write(fd, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      if (!wait_for(fd, POLLOUT, deadline)) throw Error::from_errno("write", {}, ETIMEDOUT);
    } else if (errno != EINTR) {
      throw Error::from_errno("write", {});
    }
  }
}

}  // namespace space
