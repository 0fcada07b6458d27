// Work beside a connection's own thread, for a body that must flow while an answer does.
#pragma once

#include <future>

#include "front/call.h"
#include "os/unix_socket.h"

namespace space::api {

class Task {
 public:
  // The work must end when `socket` is shut down. What it throws is dropped.
  Task(int socket, std::function<void()> work)
      : socket_(socket), result_(std::async(std::launch::async, std::move(work))) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() { shutdown(socket_, SHUT_RDWR); }

 private:
  int socket_;
  std::future<void> result_;
};

// The rest of a call's body, as a socket to read it from.
class Upload {
 public:
  explicit Upload(Call& call);
  ~Upload();

  int source() const { return ends_.second.get(); }
  // Whether the reader has seen the end of a body that was cut short.
  bool is_broken() const { return is_broken_; }

 private:
  void copy();

  Call& call_;
  std::pair<Fd, Fd> ends_ = make_socket_pair();
  std::atomic<bool> is_broken_ = false;
  std::optional<Task> task_;
};

}  // namespace space::api
