#pragma once

#include <cstdint>
#include <memory>

#include "front/io/channel.h"
#include "http1/http_message.h"

struct nghttp2_session;

namespace space::front {

using StreamId = std::int32_t;

// RFC 9113, section 7. A peer may send any other value too.
enum class Http2Error : std::uint32_t { none = 0, internal = 2, refused_stream = 7, cancel = 8 };

// A block of headers or trailers, which nghttp2 has checked against the rules of HTTP.
struct FieldBlock {
  Headers pseudo;
  Headers fields;
  bool oversized = false;  // and so incomplete

  std::string pseudo_value(std::string_view name) const { return header_value(pseudo, name); }
  std::optional<std::uint64_t> content_length() const;
};

// Either end of an HTTP/2 connection: nghttp2 over a Channel. The peer may send on a stream only as much as
// has been acknowledged, so one slow stream neither fills memory nor holds up the others.
class Http2Session {
 public:
  enum class Role { server, client };

  // Called from inside `receive` and `send`, perhaps about streams that it no longer knows.
  class Handler {
   public:
    virtual void on_fields(StreamId stream, FieldBlock block, bool is_last) = 0;
    virtual void on_data(StreamId stream, std::string_view bytes) = 0;
    virtual void on_end(StreamId stream) = 0;  // of what the peer sends
    virtual void on_close(StreamId stream, Http2Error error) = 0;
    // The body to send on a stream, or null. `on_sent` is told of each part before it is consumed.
    virtual Body* outgoing(StreamId stream) = 0;
    virtual void on_sent(StreamId /*stream*/, std::string_view /*bytes*/) {}

   protected:
    ~Handler() = default;
  };

  Http2Session(Role role, Handler& handler, Channel& channel);
  Http2Session(const Http2Session&) = delete;
  Http2Session& operator=(const Http2Session&) = delete;
  ~Http2Session();

  void receive();
  // Returns whether it wrote anything.
  bool send();
  // After an error, or GOAWAY and the last stream.
  bool is_over() const;
  bool has_failed() const { return failed_; }
  // Whether a client may add a stream to those that it has open.
  bool may_open_stream(std::size_t open) const;

  // Negative if no stream can be opened.
  StreamId submit_request(const Request& request, std::string_view scheme);
  void submit_response(StreamId stream, const Response& response, bool has_body);
  // The stream's outgoing body has more, or has ended.
  void resume(StreamId stream);
  void acknowledge(StreamId stream, std::size_t bytes);
  void reset(StreamId stream, Http2Error error);
  void say_goodbye();

 private:
  struct Callbacks;

  Handler& handler_;
  Channel& channel_;
  nghttp2_session* session_ = nullptr;
  FieldBlock block_;  // one is enough, since no other frame may come between a block's frames
  std::size_t block_bytes_ = 0;
  bool failed_ = false;
};

}  // namespace space::front
