#pragma once

#include <memory>
#include <string>

#include "common/fd.h"
#include "front/io/event_loop.h"
#include "front/tls/tls_stream.h"
#include "http1/buffer.h"

namespace space::front {

// Sets the options that every relayed socket has. Accepted sockets inherit them from their listener.
void tune_socket(int socket);

// A buffered TCP connection, with or without TLS. Its task begins each run with `receive` and ends it with
// `flush`; the channel wakes the task whenever either could do more.
class Channel {
 public:
  Channel(Task& task, Fd socket) : socket_(std::move(socket)), watch_(task, socket_.get()) {}

  void hand_to(Task& task) { watch_.hand_to(task); }
  // What is in `input` now becomes the start of the handshake.
  void start_tls(std::unique_ptr<TlsStream> tls);
  const TlsStream* tls() const { return tls_.get(); }

  Buffer& input() { return input_; }
  Buffer& output() { return output_; }
  void receive();
  void flush();
  // Half-closes, once the output has gone.
  void end_output();
  // Makes closing a reset, which the peer cannot mistake for the end of the data.
  void reset_on_close();

  // Nothing more will be added to `input`. `error` then says why, unless the peer closed in good order.
  bool input_ended() const { return input_ended_; }
  const std::string& error() const { return error_; }
  // The peer takes no more output. There may still be input to read.
  bool broken() const { return send_failed_ || watch_.failed || !error_.empty(); }
  bool congested() const;
  bool flushed() const { return output_.empty() && records_out_.empty(); }

 private:
  bool may_receive() const;
  void read_socket(Buffer& into);
  void write_socket(Buffer& from);
  void shed_backlog();

  Fd socket_;
  Watch watch_;
  Buffer input_;
  Buffer output_;
  Buffer records_in_;
  Buffer records_out_;
  std::unique_ptr<TlsStream> tls_;
  std::string error_;
  bool input_ended_ = false;
  bool output_ended_ = false;
  bool shut_down_ = false;
  bool send_failed_ = false;
};

}  // namespace space::front
