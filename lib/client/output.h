#pragma once

#include <deque>
#include <string>

#include "agent_wire/command.h"
#include "os/poll_set.h"

namespace space {

// The command's output on its way to a client's stdout and stderr, in the order in which it came. It does not
// block on a full pipe, so signals still reach the command while a reader is slow.
class Output {
 public:
  Output(std::array<int, 2> sinks, const Offsets& from);
  // For an owner with a thread of its own, which takes each piece at once. A gap has no bytes, and ends at
  // `offset`.
  using Take = std::function<void(Stream stream, std::uint64_t offset, std::string_view bytes)>;
  Output(Take take, const Offsets& from) : take_(std::move(take)), received_(from), delivered_(from) {}

  // An `output` or a `gap`. Throws Violation unless it continues its stream, within the window.
  void accept(const Message& message);
  void watch(PollSet& set);
  // For a new connection, which starts at delivered(): the guest keeps all that was not acknowledged.
  void forget_undelivered();

  bool empty() const { return queue_.empty(); }
  // Written, or else reported as lost, or thrown away because the stream's reader has gone.
  const Offsets& delivered() const { return delivered_; }
  bool reader_gone(Stream stream) const { return sinks_[stream].gone; }
  std::uint64_t lost_bytes() const { return lost_bytes_; }

 private:
  struct Sink {
    int fd;
    Fd reopened;
    bool is_socket = false;
    bool gone = false;
  };
  struct Piece {
    Stream stream;
    std::uint64_t end;
    std::string bytes;  // none for a gap
  };

  static Sink open_sink(int fd);
  void deliver();
  bool write_some(Piece& piece);

  Take take_;
  std::array<Sink, 2> sinks_{};
  std::deque<Piece> queue_;
  std::size_t queued_bytes_ = 0;
  Offsets received_;
  Offsets delivered_;
  std::uint64_t lost_bytes_ = 0;
};

}  // namespace space
