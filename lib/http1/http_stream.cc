#include "http1/http_stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

namespace space {
namespace {

constexpr std::size_t kHeadReadBytes = 2048;

}  // namespace

// False at the end of the input.
bool HttpStream::fill(std::size_t most, Deadline deadline) {
  for (;;) {
    std::array<pollfd, 2> watched{{{fd(), POLLIN, 0}, {other_, POLLRDHUP, 0}}};
    const int ready = poll(watched.data(), watched.size(), deadline.poll_timeout());
    if (watched[1].revents != 0) throw HttpCut("the caller has gone");
    if (deadline.passed()) throw HttpCut("nothing came in time", true);
    if (ready <= 0) continue;
    const ssize_t count = recv(fd(), input_.prepare(most), most, MSG_DONTWAIT);
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) continue;
    if (count < 0) throw HttpCut(Error::from_errno("read", {}).what());
    input_.commit(static_cast<std::size_t>(count));
    return count > 0;
  }
}

void HttpStream::check_parser() const {
  if (parser_->error()) throw Malformed(*parser_->error());
}

bool HttpStream::await_message(Deadline deadline) {
  body_ = {};
  input_.release_if_empty();
  output_.release_if_empty();
  return !input_.empty() || (wait_for(fd(), POLLIN, deadline) && fill(kHeadReadBytes, 1s));
}

Http1Head HttpStream::read_head(Http1Parser::Expect expect, Deadline deadline) {
  parser_.emplace(expect);
  body_ = {};
  has_read_body_ = ended_by_close_ = false;
  while (!parser_->read_head(input_)) {
    check_parser();
    if (!fill(kHeadReadBytes, deadline)) throw HttpCut("the connection was closed");
  }
  has_read_body_ = parser_->done();
  return std::move(parser_->head());
}

std::string_view HttpStream::read_piece(Deadline deadline) {
  body_.bytes.clear();
  for (;;) {
    parser_->read_body(input_, body_);
    check_parser();
    has_read_body_ = body_.ended;
    if (!body_.bytes.empty() || body_.ended) return body_.bytes.view();
    const std::uint64_t length = parser_->head().content_length.value_or(kWindowBytes);
    if (fill(std::clamp<std::uint64_t>(length, kHeadReadBytes, kWindowBytes), deadline)) continue;
    parser_->read_end_of_input(body_);
    ended_by_close_ = true;
    if (!body_.ended) throw HttpCut("the connection was closed in the middle of a body");
  }
}

void HttpStream::write_head(const Request& request) {
  framing_ = request.has_body && !request.content_length ? Framing::chunked : Framing::as_is;
  write_request_head(output_, request, framing_);
}

void HttpStream::write_head(const Response& response, Framing framing, std::string_view connection) {
  framing_ = framing;
  write_response_head(output_, response, framing, connection);
}

void HttpStream::write_piece(std::string_view bytes, Deadline deadline) {
  Body piece;
  piece.bytes.append(bytes);
  write_body(output_, piece, framing_);
  flush(deadline);
}

void HttpStream::end_body(Deadline deadline) {
  Body end{.ended = true};
  write_body(output_, end, framing_);
  flush(deadline);
}

void HttpStream::flush(Deadline deadline) {
  try {
    write_all(fd(), output_.view(), deadline);
  } catch (const Error& error) {
    throw HttpCut(error.what(), deadline.passed());
  }
  output_.clear();
  output_.release_if_empty();
}

void HttpStream::close_gently() {
  if (!socket_ || shutdown(fd(), SHUT_WR) < 0) return;
  try {
    for (const Deadline deadline = 2s; fill(kWindowBytes, deadline);) input_.clear();
  } catch (const HttpCut&) {
    socket_.reset();
  }
}

}  // namespace space
