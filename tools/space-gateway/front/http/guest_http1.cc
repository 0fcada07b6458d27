#include "front/http/exchange.h"
#include "front/http/guest_http.h"
#include "front/stated_limits.h"
#include "http1/http1_parser.h"
#include "http1/http1_writer.h"

namespace space::front {
namespace {

// A guest that has closed its side may have gone, or may be waiting for its response, as `nc -N` does.
constexpr auto kHalfClosedPatience = 30s;
// Closing with unread input resets the connection, which can destroy the response on its way.
constexpr auto kLingerTime = 5s;

// Any other upgrade is dropped with the hop-by-hop headers: after h2c, requests would go unchecked.
bool asks_for_websocket(const Http1Head& head) {
  return head.method == "GET" && !head.is_version_1_0 &&
         has_header_item(head.headers, "upgrade", "websocket") &&
         has_header_item(head.headers, "connection", "upgrade");
}

class Http1Guest final : public Task {
 public:
  Http1Guest(Services& services, GuestConnection guest)
      : Task(services.loop), services_(services), guest_(std::move(guest)), channel_(*guest_.channel) {
    channel_.hand_to(*this);
    await_request();
  }

 private:
  // What is known about the request being served. Pipelined ones wait their turn in the input.
  struct Turn {
    Http1Parser parser{Http1Parser::Expect::request};
    std::optional<Exchange> exchange;
    std::optional<Framing> framing;  // once the final head is written
    bool head_begun = false;
    bool is_websocket = false;
    bool takes_trailers = false;
    bool is_tunnel = false;
    bool is_last = false;
  };

  void run() override {
    channel_.receive();
    while (turn_ && step()) {
    }
    if (!turn_) channel_.input().clear();
    channel_.flush();
    if (channel_.broken() || is_over()) finish();
  }

  bool step() {
    if (!turn_->exchange) return read_head();
    const bool read = read_body();
    const bool advanced = turn_->exchange->advance();
    return write_response() || read || advanced;
  }

  bool is_over() {
    if (turn_) return (!turn_->exchange || channel_.input_ended()) && reached(deadline_);
    if (!channel_.flushed()) return reached(deadline_ + kGuestIdleTime);
    return cut_ || channel_.input_ended() || reached(deadline_);
  }

  void await_request() {
    turn_.emplace();
    deadline_ = now() + kGuestIdleTime;
  }

  void close() {
    turn_.reset();
    deadline_ = now() + kLingerTime;
    if (!cut_) channel_.end_output();
  }

  bool read_head() {
    if (channel_.congested()) return false;
    Http1Parser& parser = turn_->parser;
    if (!channel_.input().empty() && !std::exchange(turn_->head_begun, true))
      deadline_ = now() + kHandshakeTime;
    if (!parser.read_head(channel_.input()) && !parser.error()) {
      if (channel_.input_ended()) close();
      return false;
    }
    Http1Head& head = parser.head();
    turn_->is_websocket = parser.done() && asks_for_websocket(head);
    turn_->takes_trailers = has_header_item(head.headers, "te", "trailers");
    Request request{.method = std::move(head.method),
                    .target = std::move(head.target),
                    .headers = std::move(head.headers),
                    .content_length = head.content_length,
                    .has_body = !parser.done(),
                    .is_websocket = turn_->is_websocket};
    turn_->exchange.emplace(services_, *this, guest_, Exchange::Protocol::http1, std::move(request),
                            parser.error());
    deadline_ = now() + kHalfClosedPatience;
    return true;
  }

  bool read_body() {
    Body& upload = turn_->exchange->upload();
    Buffer& input = channel_.input();
    if (upload.ended || upload.bytes.size() >= kWindowBytes || turn_->parser.error()) return false;
    const std::size_t offered = input.size();
    if (turn_->is_tunnel) {
      upload.bytes.take_all(input);
      upload.ended = channel_.input_ended();
    } else if (!turn_->is_websocket) {  // until the origin agrees, no byte may follow the handshake
      turn_->parser.read_body(input, upload);
      if (!upload.ended && !turn_->parser.error() && channel_.input_ended())
        turn_->parser.read_end_of_input(upload);
      if (turn_->parser.error()) turn_->exchange->refuse(*turn_->parser.error());
    }
    return input.size() != offered || upload.ended;
  }

  bool write_response() {
    Exchange& exchange = *turn_->exchange;
    if (channel_.congested()) return false;
    const bool has_news = !exchange.heads().empty() || !exchange.download().bytes.empty();
    if (has_news) deadline_ = now() + kHalfClosedPatience;
    for (const Response& head : exchange.heads()) write_head(head);
    exchange.heads().clear();
    if (!turn_->framing && !exchange.is_cut()) return has_news;

    if (turn_->framing && write_body(channel_.output(), exchange.download(), *turn_->framing)) {
      turn_->is_last ? close() : await_request();
    } else if (exchange.is_cut()) {
      // The missing end shows the guest that the body is cut short, unless closing is what ends it.
      if (turn_->parser.head().is_version_1_0) channel_.reset_on_close();
      cut_ = true;
      close();
    } else {
      return has_news;
    }
    return true;
  }

  void write_head(const Response& response) {
    const Http1Head& request = turn_->parser.head();
    if (response.is_interim()) {
      if (!request.is_version_1_0) write_response_head(channel_.output(), response, Framing::as_is, {});
      return;
    }
    const bool has_body = turn_->exchange->has_body(response);
    const bool can_chunk = has_body && !request.is_version_1_0;
    turn_->framing = can_chunk ? choose_framing(response.headers, response.content_length) : Framing::as_is;
    if (can_chunk && turn_->takes_trailers) turn_->framing = Framing::chunked;
    turn_->is_tunnel = response.status == 101;
    // After an early response there is no telling whether the guest will still send its body.
    turn_->is_last = turn_->is_tunnel || !request.keeps_alive || !turn_->parser.done() ||
                     (has_body && !can_chunk && !response.content_length);
    const char* connection = turn_->is_last ? "close" : request.is_version_1_0 ? "keep-alive" : "";
    write_response_head(channel_.output(), response, *turn_->framing, connection);
  }

  Services& services_;
  GuestConnection guest_;
  Channel& channel_;
  std::optional<Turn> turn_;  // empty once the connection is closing
  Instant deadline_;
  bool cut_ = false;
};

}  // namespace

void serve_http1(Services& services, GuestConnection guest) {
  services.loop.spawn<Http1Guest>(services, std::move(guest));
}

}  // namespace space::front
