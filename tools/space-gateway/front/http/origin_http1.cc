#include "common/text.h"
#include "front/http/origin_links.h"
#include "front/stated_limits.h"
#include "http1/http1_parser.h"
#include "http1/http1_writer.h"

namespace space::front {
namespace {

class Http1Origin final : public OriginConnection {
 public:
  using OriginConnection::OriginConnection;

  ~Http1Origin() override {
    if (trip_) trip_->fail(connection_lost());
  }

  bool multiplexes() const override { return false; }
  bool has_room() const override { return !trip_ && !finished(); }

  void carry(Trip trip) override {
    trip_ = std::move(trip);
    trip_->origin = this;
    stage_ = Stage::unsent;
    wake();
  }

 private:
  enum class Stage { unsent, head, body, tunnel };

  void run() override {
    channel().receive();
    if (trip_ && trip_->abandoned()) return finish();
    if (trip_) write_request();
    if (trip_) read_response();
    // Bytes that nobody asked for must never be taken for the next response.
    if (!trip_ && (!channel().input().empty() || channel().input_ended() || has_idled_out(idle_since_)))
      finish();
    channel().flush();
  }

  void write_request() {
    if (stage_ == Stage::unsent) {
      // The origin closed this connection, or spoke on it, while it was idle. Nothing has been sent.
      if (channel().input_ended() || !channel().input().empty()) return retry();
      write_head();
    }
    Body& upload = trip_->upload;
    if (request_sent_ || channel().congested()) return;
    if (!upload.bytes.empty()) trip_->wake_guest();
    trip_->note_sent(upload.bytes.view());
    request_sent_ = write_body(channel().output(), upload, framing_);
    if (request_sent_ && stage_ == Stage::tunnel) channel().end_output();
  }

  void write_head() {
    const Request& request = trip_->request;
    framing_ = request.has_body ? choose_framing(request.headers, request.content_length) : Framing::as_is;
    write_request_head(channel().output(), request, framing_);
    request_sent_ = !request.has_body;
    await_head();
  }

  void await_head() {
    using Expect = Http1Parser::Expect;
    parser_.emplace(trip_->request.method == "HEAD" ? Expect::response_to_head : Expect::response);
    stage_ = Stage::head;
  }

  void read_response() {
    while (trip_ && stage_ == Stage::head && parser_->read_head(channel().input())) take_head();
    if (!trip_) return;
    if (stage_ != Stage::head) read_body();
    if (parser_->error())
      return give_up(origin_failure(cat("the origin's response: ", parser_->error()->reason)));
    if (trip_->download.ended) return complete();
    if (stage_ != Stage::head || !channel().input_ended()) return;
    // It may have closed for idleness just as the request left, or it may have acted on it.
    reused_&& is_idempotent(trip_->request.method) ? retry() : give_up(connection_lost());
  }

  void take_head() {
    Http1Head& head = parser_->head();
    Response response{head.status, std::move(head.reason), std::move(head.headers), head.content_length};
    const bool switches = response.status == 101;
    const bool is_interim = response.is_interim();
    const bool is_expected =
        switches ? trip_->request.is_websocket && has_header_item(response.headers, "upgrade", "websocket")
                 : response.status >= 100;
    if (!is_expected || !trip_->add_head(std::move(response))) {
      return give_up(origin_failure(cat("the origin's response: unexpected status ", head.status)));
    }
    if (is_interim) return await_head();
    stage_ = switches ? Stage::tunnel : Stage::body;
    if (switches) request_sent_ = false;
  }

  void read_body() {
    Body& download = trip_->download;
    Buffer& input = channel().input();
    const std::size_t held = download.bytes.size();
    if (held >= kWindowBytes) return;
    if (stage_ == Stage::tunnel) {
      download.bytes.take_all(input);
      download.ended = channel().input_ended();
    } else {
      parser_->read_body(input, download);
      if (!download.ended && !parser_->error() && channel().input_ended()) end_body_with_connection();
    }
    if (download.bytes.size() != held || download.ended) trip_->wake_guest();
  }

  void end_body_with_connection() {
    parser_->read_end_of_input(trip_->download);
    if (channel().error().empty() || !trip_->download.ended) return;
    trip_->download.ended = false;  // a reset is not the end of a body
    trip_->fail(connection_lost());
    finish();
  }

  void complete() {
    if (stage_ == Stage::tunnel || !request_sent_ || !parser_->head().keeps_alive || channel().broken())
      finish();
    trip_->origin = nullptr;
    trip_.reset();
    parser_.reset();
    reused_ = true;
    idle_since_ = now();
  }

  void retry() {
    finish();
    links().retry(std::exchange(trip_, nullptr), connection_lost());
  }

  void give_up(Refusal why) {
    finish();
    std::exchange(trip_, nullptr)->fail(std::move(why));
  }

  Trip trip_;
  std::optional<Http1Parser> parser_;
  Stage stage_ = Stage::unsent;
  Framing framing_ = Framing::as_is;
  bool request_sent_ = false;
  bool reused_ = false;
  Instant idle_since_ = now();
};

}  // namespace

OriginConnection& start_http1_origin(EventLoop& loop, OriginLinks& links, const OriginLinks::Key& key,
                                     std::unique_ptr<Channel> channel) {
  return loop.spawn<Http1Origin>(links, key, std::move(channel));
}

}  // namespace space::front
