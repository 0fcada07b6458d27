#include "front/io/channel.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "front/stated_limits.h"

namespace space::front {

void tune_socket(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  // A guest that was rolled back has forgotten its connections, and will never close them.
  setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
}

void Channel::start_tls(std::unique_ptr<TlsStream> tls) {
  records_in_.take_all(input_);
  tls_ = std::move(tls);
  tls_->attach(records_in_, records_out_);
}

bool Channel::congested() const { return output_.size() + records_out_.size() >= kWindowBytes; }

bool Channel::may_receive() const {
  // TLS answers some records by itself, so a peer that never reads could make the output grow for ever.
  constexpr std::size_t kUnreadLimit = 16 * kWindowBytes;
  return watch_.readable && !input_ended_ && input_.size() < kWindowBytes &&
         records_out_.size() < kUnreadLimit;
}

void Channel::receive() {
  if (may_receive()) read_socket(tls_ ? records_in_ : input_);
  if (!tls_) return;
  tls_->decrypt(input_);
  if (error_.empty()) error_ = tls_->error();
  input_ended_ |= tls_->closed_by_peer() || !error_.empty();
}

void Channel::read_socket(Buffer& into) {
  const ssize_t size = recv(socket_.get(), into.prepare(kWindowBytes), kWindowBytes, MSG_DONTWAIT);
  if (size > 0) {
    into.commit(static_cast<std::size_t>(size));
    // A short read has emptied the socket, which saves the call that would say so. No new edge will
    // announce an end that has already arrived, though.
    watch_.readable = static_cast<std::size_t>(size) == kWindowBytes || watch_.peer_closed;
  } else if (size < 0 && errno == EAGAIN) {
    watch_.readable = false;
  } else {
    if (size < 0) error_ = std::strerror(errno);
    input_ended_ = true;
  }
}

void Channel::flush() {
  const bool was_congested = congested();
  if (tls_) tls_->encrypt(output_);
  write_socket(tls_ ? records_out_ : output_);
  if (congested() && buffers_over_budget()) return shed_backlog();
  if (output_ended_ && !send_failed_ && flushed() && !std::exchange(shut_down_, true))
    shutdown(socket_.get(), SHUT_WR);

  if (may_receive() || (was_congested && !congested())) return watch_.task().wake();
  for (Buffer* buffer : {&input_, &output_, &records_in_, &records_out_}) buffer->release_if_empty();
}

void Channel::write_socket(Buffer& from) {
  if (!from.empty() && watch_.writable && !send_failed_) {
    const ssize_t size = send(socket_.get(), from.view().data(), from.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size > 0) from.consume(static_cast<std::size_t>(size));
    send_failed_ = size < 0 && errno != EAGAIN;
    watch_.writable = from.empty();
  }
  if (send_failed_) from.clear();
}

// To its task this looks like a reset by the peer, and to the peer like one by us.
void Channel::shed_backlog() {
  error_ = kOverBudget;
  input_ended_ = send_failed_ = true;
  output_ = {};
  records_out_ = {};
  reset_on_close();
  watch_.task().wake();
}

void Channel::end_output() {
  if (std::exchange(output_ended_, true) || !tls_) return;
  tls_->encrypt(output_);
  tls_->send_close_notify();
}

void Channel::reset_on_close() {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace space::front
