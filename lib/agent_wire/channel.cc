#include "agent_wire/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <memory>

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
    // Frames that were queued together go in one call, and so in few packets.
    std::array<iovec, 256> pieces;
    msghdr batch{.msg_iov = pieces.data(), .msg_iovlen = std::min(pieces.size(), outgoing_.size())};
    for (std::size_t index = 0; index < batch.msg_iovlen; ++index) {
      const std::string_view rest =
          std::string_view(outgoing_[index].encoded()).substr(index == 0 ? sent_of_first_ : 0);
      pieces[index] = {const_cast<char*>(rest.data()), rest.size()};
    }
    const ssize_t count = sendmsg(socket_, &batch, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (would_block(count)) return;
    if (count < 0) throw Disconnected();
    unsent_ -= count;
    for (sent_of_first_ += count; !outgoing_.empty(); outgoing_.pop_front()) {
      if (sent_of_first_ < outgoing_.front().encoded().size()) break;
      sent_of_first_ -= outgoing_.front().encoded().size();
    }
    if (sent_of_first_ > 0) return;  // the socket is full
  }
}

void Channel::fill() {
  // Not static, and not on the stack: either would cost each of the server's threads all of it.
  const auto buffer = std::make_unique_for_overwrite<std::array<char, 2 * kMaxData>>();
  const ssize_t count = recv(socket_, buffer->data(), buffer->size(), MSG_DONTWAIT);
  if (would_block(count)) return;
  if (count <= 0) throw Disconnected();
  incoming_.erase(0, std::exchange(consumed_, 0));
  incoming_.append(buffer->data(), count);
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
