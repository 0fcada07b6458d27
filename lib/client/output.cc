#include "client/output.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/report.h"
#include "common/text.h"

namespace space {
namespace {

// The agent stops at the first message that fills the window. Each piece has a byte at least, so this bounds
// their number too.
constexpr std::size_t kMostQueued = kWindow + kMaxData;

std::string_view name_of(Stream stream) { return stream == kStdout ? "stdout" : "stderr"; }

}  // namespace

Output::Output(std::array<int, 2> sinks, const Offsets& from)
    : sinks_{open_sink(sinks[kStdout]), open_sink(sinks[kStderr])}, received_(from), delivered_(from) {}

// O_NONBLOCK on the descriptor that we were given would change it for every process that shares it.
Output::Sink Output::open_sink(int fd) {
  struct stat status{};
  check(fstat(fd, &status), "examine the output");
  Sink sink{.fd = fd, .is_socket = S_ISSOCK(status.st_mode)};
  if (S_ISFIFO(status.st_mode)) {
    sink.reopened = Fd(open(cat("/proc/self/fd/", fd).c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    if (sink.reopened) sink.fd = sink.reopened.get();
  }
  return sink;
}

void Output::accept(const Message& message) {
  const Stream stream = message.number(Field::stream, kStderr);
  const std::uint64_t offset = message.number(Field::offset);
  const bool is_gap = message.type() == Type::gap;
  const std::string_view bytes = is_gap ? "" : message.bytes(Field::data, kMaxData);
  if (is_gap ? offset <= received_[stream] : offset != received_[stream] || bytes.empty()) {
    throw Violation("output is out of order");
  }
  if (queued_bytes_ + bytes.size() > kMostQueued || queue_.size() > kMostQueued)
    throw Violation("output overruns its window");
  received_[stream] = offset + bytes.size();
  if (take_) {
    take_(stream, offset, bytes);
    lost_bytes_ += offset - std::exchange(delivered_[stream], received_[stream]);
    return;
  }
  queued_bytes_ += bytes.size();
  queue_.push_back({stream, received_[stream], std::string(bytes)});
  if (queue_.size() == 1) deliver();
}

void Output::watch(PollSet& set) {
  if (!empty()) set.add(sinks_[queue_.front().stream].fd, POLLOUT, [this] { deliver(); });
}

void Output::forget_undelivered() {
  queue_.clear();
  queued_bytes_ = 0;
  received_ = delivered_;
}

void Output::deliver() {
  for (; !empty(); queue_.pop_front()) {
    Piece& piece = queue_.front();
    std::uint64_t& delivered = delivered_[piece.stream];
    if (piece.bytes.empty()) {
      warn(cat("gap in ", name_of(piece.stream), ": bytes ", delivered, " to ", piece.end,
               " are no longer in the guest's spool"));
      lost_bytes_ += piece.end - std::exchange(delivered, piece.end);
    }
    while (delivered < piece.end) {
      if (!write_some(piece)) return;
    }
  }
}

bool Output::write_some(Piece& piece) {
  Sink& sink = sinks_[piece.stream];
  const std::size_t left = piece.end - delivered_[piece.stream];
  const char* rest = piece.bytes.data() + piece.bytes.size() - left;
  ssize_t count = -1;
  if (!sink.gone) {
    count = sink.is_socket ? send(sink.fd, rest, left, MSG_DONTWAIT) : write(sink.fd, rest, left);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return false;
    // EIO is a terminal that has been hung up.
    sink.gone =
        count < 0 && (errno == EPIPE || errno == ECONNRESET || (errno == EIO && wait_for(sink.fd, 0, 0s)));
  }
  const std::size_t taken = sink.gone ? left : check(count, cat("write to ", name_of(piece.stream)));
  delivered_[piece.stream] += taken;
  queued_bytes_ -= taken;
  return true;
}

}  // namespace space
