// HTTP/1.1 over a socket, for sequential code: one message at a time in each direction.
#pragma once

#include <atomic>

#include "common/error.h"
#include "common/fd.h"
#include "http1/bounds.h"
#include "http1/http1_parser.h"
#include "http1/http1_writer.h"

namespace space {

// The peer has gone, or has missed a deadline.
class HttpCut : public Error {
 public:
  explicit HttpCut(std::string_view cause, bool timed_out = false)
      : Error(Exit::failed, {}, cause), timed_out_(timed_out) {}
  bool timed_out() const { return timed_out_; }

 private:
  bool timed_out_;
};

class Malformed : public Error {
 public:
  explicit Malformed(const Refusal& refusal)
      : Error(Exit::usage, {}, refusal.reason), status_(refusal.status) {}
  std::uint16_t status() const { return status_; }

 private:
  std::uint16_t status_;
};

class HttpStream {
 public:
  // The socket does not block.
  explicit HttpStream(Fd socket) : socket_(std::move(socket)) {}

  int fd() const { return socket_.get(); }
  // Each wait for input ends in HttpCut once the peer of this other socket has gone.
  void give_up_with(int socket) { other_ = socket; }

  // Whether a message has begun by the deadline.
  bool await_message(Deadline deadline);
  Http1Head read_head(Http1Parser::Expect expect, Deadline deadline);
  // The next piece of the body, which lasts until the next call. Empty at the end.
  std::string_view read_piece(Deadline deadline);
  // May be asked while another thread reads. One thread may read while another writes, too.
  bool has_read_body() const { return has_read_body_; }
  // Whether only the end of the input has marked the end of the body.
  bool ended_by_close() const { return ended_by_close_; }

  // A head leaves with the first piece of its body, or with flush().
  void write_head(const Request& request);
  void write_head(const Response& response, Framing framing, std::string_view connection);
  void write_piece(std::string_view bytes, Deadline deadline);
  void end_body(Deadline deadline);
  void flush(Deadline deadline);

  // After an upgrade: the socket, and what has been read beyond the head.
  std::pair<Fd, std::string> release() { return {std::move(socket_), std::string(input_.view())}; }
  // Lets the peer finish sending for a moment, since a close with unread input would destroy our answer.
  void close_gently();

 private:
  bool fill(std::size_t most, Deadline deadline);
  void check_parser() const;

  Fd socket_;
  int other_ = -1;
  Buffer input_;
  Buffer output_;
  std::optional<Http1Parser> parser_;
  Body body_;
  std::atomic<bool> has_read_body_ = false;
  bool ended_by_close_ = false;
  Framing framing_ = Framing::as_is;
};

}  // namespace space
