#include "front/splice.h"

#include <sys/socket.h>

#include <array>
#include <memory>

namespace space::api {
namespace {

// It holds one piece at most, and no memory while it is idle.
class Flow {
 public:
  Flow(SpliceEnd from, int to) : from_(from.socket), to_(to), unsent_(std::move(from.received)) {}

  bool has_ended() const { return has_ended_; }

  void watch(PollSet& set) {
    unsent_.empty() ? set.add(from_, POLLIN, [this] { read(); })
                    : set.add(to_, POLLOUT, [this] { write(unsent_); });
  }

 private:
  void read() {
    const auto buffer = std::make_unique_for_overwrite<std::array<char, 65536>>();
    const ssize_t count = recv(from_, buffer->data(), buffer->size(), MSG_DONTWAIT);
    if (count > 0) return write({buffer->data(), static_cast<std::size_t>(count)});
    has_ended_ = count == 0 || errno != EAGAIN;
  }

  // What a closed end does not take is dropped. The other flow finds that end, after its last words.
  void write(std::string_view bytes) {
    const ssize_t count = send(to_, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    const std::size_t taken = count >= 0        ? static_cast<std::size_t>(count)
                              : errno == EAGAIN ? 0
                                                : bytes.size();
    std::string(bytes.substr(taken)).swap(unsent_);
  }

  int from_;
  int to_;
  std::string unsent_;
  bool has_ended_ = false;
};

}  // namespace

void splice(SpliceEnd client, SpliceEnd inner, const std::function<void(PollSet&)>& each_turn) {
  const int outer = client.socket;
  Flow inward(std::move(client), inner.socket);
  Flow outward(std::move(inner), outer);
  while (!inward.has_ended() && !outward.has_ended()) {
    PollSet set;
    inward.watch(set);
    outward.watch(set);
    if (each_turn) each_turn(set);
    set.run();
  }
  // After a close, a byte from the client would bring a reset, and destroy what it has yet to read.
  shutdown(outer, SHUT_WR);
  for (const Deadline deadline = 60s; !inward.has_ended() && !deadline.passed();) {
    PollSet set;
    set.wake_by(deadline);
    inward.watch(set);
    set.run();
  }
}

}  // namespace space::api
