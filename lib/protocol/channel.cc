#include "protocol/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace space {
namespace {

bool would_block(ssize_t result) { return result < 0 && (errno == EAGAIN || errno == EINTR); }

void await(int socket, short events, Deadline deadline) {
  if (!wait_for(socket, events, deadline))
    throw Error::from_errno("get an answer from the agent", {}, ETIMEDOUT);
}

}  // namespace

void Channel::queue(Message message) {
  unsent_ += message.encoded().size();
  outgoing_.push_back(std::move(message));
}

void Channel::flush() {
  while (!outgoing_.empty()) {
    const std::string_view rest = std::string_view(outgoing_.front().encoded()).substr(sent_of_first_);
    // Small frames that were queued together travel in one packet.
    const int more = outgoing_.size() > 1 ? MSG_MORE : 0;
    const ssize_t count = ::send(socket_, rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL | more);
    if (would_block(count)) return;
    if (count < 0) throw Disconnected();
    unsent_ -= count;
    sent_of_first_ += count;
    if (static_cast<std::size_t>(count) < rest.size()) return;
    outgoing_.pop_front();
    sent_of_first_ = 0;
  }
}

void Channel::fill() {
  static thread_local std::array<char, 2 * kMaxData> buffer;
  const ssize_t count = recv(socket_, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (would_block(count)) return;
  if (count <= 0) throw Disconnected();
  incoming_.erase(0, std::exchange(consumed_, 0));
  incoming_.append(buffer.data(), count);
}

std::optional<Message> Channel::next() {
  std::optional<Message> message = Message::decode(std::string_view(incoming_).substr(consumed_));
  if (message) consumed_ += message->encoded().size();
  return message;
}

short Channel::events() const { return unsent_ > 0 ? POLLIN | POLLOUT : POLLIN; }

void Channel::send(Message message, Deadline deadline) {
  queue(std::move(message));
  for (flush(); unsent_ > 0; flush()) await(socket_, POLLOUT, deadline);
}

Message Channel::receive(Deadline deadline) {
  for (;;) {
    if (std::optional<Message> message = next()) return std::move(*message);
    await(socket_, POLLIN, deadline);
    fill();
  }
}

}  // namespace space
