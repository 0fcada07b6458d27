#include "front/splice.h"

#include <sys/socket.h>

#include <array>
#include <memory>

#include "os/poll_set.h"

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

void splice(SpliceEnd one, SpliceEnd other) {
  const int first = one.socket;
  Flow there(std::move(one), other.socket);
  Flow back(std::move(other), first);
  while (!there.has_ended() && !back.has_ended()) {
    PollSet set;
    there.watch(set);
    back.watch(set);
    set.run();
  }
}

}  // namespace space::api
