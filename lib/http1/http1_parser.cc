// The only file that includes Beast. Its assertions are off because one of them, on the length of a last
// chunk that arrives in pieces, fails on valid input.
#define BOOST_DISABLE_ASSERTS
#include "http1/http1_parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/version.hpp>
#include <limits>

#include "common/text.h"
#include "http1/bounds.h"

namespace space {

class Http1Parser::Reader {
 public:
  virtual ~Reader() = default;
  virtual bool read_head(Buffer& input) = 0;
  virtual void read_body(Buffer& input, Body& body) = 0;
  virtual void read_end_of_input(Body& body) = 0;
  virtual bool done() const = 0;

  Http1Head head;
  std::optional<Refusal> error;
};

namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

Refusal malformed(std::string reason) { return {400, "framing", std::move(reason)}; }

// Beast has already refused Content-Length beside chunked, and lengths that differ.
std::optional<Refusal> check_framing(const Http1Head& head, bool is_request) {
  int lengths = 0;
  int encodings = 0;
  for (const Header& header : head.headers) {
    if (is_request && same_text(header.name, "content-length") &&
        (++lengths > 1 || !parse_number(header.value))) {
      return malformed("Content-Length is not one number");
    }
    if (same_text(header.name, "transfer-encoding") &&
        (++encodings > 1 || !same_text(header.value, "chunked") || (is_request && head.is_version_1_0))) {
      return malformed("the only Transfer-Encoding that is relayed is HTTP/1.1's \"chunked\"");
    }
  }
  if (is_request && !head.is_version_1_0 && find_header(head.headers, "host") == nullptr) {
    return malformed("the request has no Host header");
  }
  return std::nullopt;
}

// Some servers end the status line right after the code. Clients accept that, and Beast does not.
void pad_bare_status(Buffer& input) {
  constexpr std::size_t kCodeEnd = std::string_view("HTTP/1.1 200").size();
  if (input.size() <= kCodeEnd || input.view()[kCodeEnd] != '\r') return;
  Buffer padded;
  padded.append(cat(input.view().substr(0, kCodeEnd), ' '));
  padded.append(input.view().substr(kCodeEnd));
  input = std::move(padded);
}

// Likewise for a head whose lines end in a bare LF. `input` begins at the start of a line.
void pad_bare_line_ends(Buffer& input) {
  const std::string_view text = input.view();
  Buffer padded;
  std::size_t copied = 0;
  for (std::size_t begin = 0, end = 0; (end = text.find('\n', begin)) < kMaxHeadBytes; begin = end + 1) {
    const bool is_bare = end == begin || text[end - 1] != '\r';
    if (is_bare) {
      padded.append(cat(text.substr(copied, end - copied), '\r'));
      copied = end;
    }
    if (end - begin == (is_bare ? 0 : 1)) break;
  }
  if (padded.empty()) return;
  padded.append(text.substr(copied));
  input = std::move(padded);
}

template <bool kIsRequest>
class BeastReader final : public Http1Parser::Reader, private http::basic_parser<kIsRequest> {
 public:
  explicit BeastReader(bool skip_body) {
    this->header_limit(kMaxHeadBytes);
    // Not boost::none, with which Boost 1.74 refuses every body that has a length.
    this->body_limit(std::numeric_limits<std::uint64_t>::max());
    this->skip(skip_body);
    head.headers.reserve(16);
  }

  bool read_head(Buffer& input) override {
    if (!this->got_some()) {  // RFC 9112, section 2.2
      while (input.view().starts_with("\r\n")) input.consume(2);
      if (input.view() == "\r") return false;
    }
    if (!kIsRequest && !this->is_header_done()) pad_bare_line_ends(input);
    if (!kIsRequest && head.status == 0) pad_bare_status(input);
    if (!error && !input.empty()) input.consume(feed(input));
    return !error && this->is_header_done();
  }

  void read_body(Buffer& input, Body& body) override {
    while (!error && !done() && !input.empty()) {
      content_ = {};
      const std::size_t used = feed(input);
      if (content_.size() == input.size()) {
        body.bytes.take_all(input);
        continue;
      }
      body.bytes.append(content_);
      input.consume(used);
      if (used > 0) continue;
      if (input.size() > kMaxHeadBytes) error = oversized_head();  // a chunk's header, or the trailers
      break;
    }
    if (!done()) return;
    body.trailers = std::move(trailers_);
    body.ended = true;
  }

  void read_end_of_input(Body& body) override {
    error_code failure;
    this->put_eof(failure);
    if (failure) error = malformed("the body is cut short");
    body.ended = !failure;
  }

  bool done() const override { return !error && this->is_done(); }

 private:
  std::size_t feed(const Buffer& input) {
    input_ = input.view();
    error_code failure;
    const std::size_t used = this->put(boost::asio::const_buffer(input_.data(), input_.size()), failure);
    if (error || !failure || failure == http::error::need_more) return used;
    error = failure == http::error::header_limit ? oversized_head()
                                                 : malformed(cat("HTTP/1: ", failure.message()));
    return used;
  }

  void on_request_impl(http::verb /*known*/, Text method, Text target, int version, error_code&) override {
    head.method.assign(method.data(), method.size());
    head.target.assign(target.data(), target.size());
    head.is_version_1_0 = version == 10;
    field_bytes_ = target.size();
  }

  void on_response_impl(int status, Text reason, int version, error_code&) override {
    head.status = static_cast<std::uint16_t>(status);
    head.reason.assign(reason.data(), reason.size());
    head.is_version_1_0 = version == 10;
  }

  void on_field_impl(http::field /*known*/, Text name, Text value, error_code& failure) override {
    Headers& fields = this->is_header_done() ? trailers_ : head.headers;
    fields.push_back({{name.data(), name.size()}, {value.data(), value.size()}});
    // Beast's own limit starts afresh with each piece of input.
    field_bytes_ += name.size() + value.size();
    if (field_bytes_ > kMaxHeadBytes || fields.size() > kMaxHeadFields) error = oversized_head();
    if (kIsRequest && is_folded(name)) error = malformed("a header is folded over several lines");
    if (error) failure = http::error::bad_field;
  }

#if BOOST_VERSION >= 109000
  void on_trailer_field_impl(http::field known, Text name, Text value, error_code& failure) override {
    on_field_impl(known, name, value, failure);
  }
#endif

  // Beast unfolds silently. `name` points into the input, which reaches at least to the next line's start.
  bool is_folded(Text name) const {
    const std::string_view field = input_.substr(static_cast<std::size_t>(name.data() - input_.data()));
    const char next = field.at(field.find('\n') + 1);
    return next == ' ' || next == '\t';
  }

  void on_header_impl(error_code& failure) override {
    if (const auto length = this->content_length()) head.content_length = *length;
    head.keeps_alive = this->keep_alive();
    field_bytes_ = 0;
    error = check_framing(head, kIsRequest);
    if (error) failure = http::error::bad_field;
  }

  // The parser is not eager, so each `put` finds one piece at most.
  std::size_t on_body_impl(Text piece, error_code&) override {
    content_ = {piece.data(), piece.size()};
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t /*left*/, Text piece, error_code& failure) override {
    return on_body_impl(piece, failure);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>& /*length*/, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t /*size*/, Text /*extensions*/, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  std::string_view input_;
  std::string_view content_;
  Headers trailers_;
  std::size_t field_bytes_ = 0;
};

}  // namespace

std::string_view usual_reason(std::uint16_t status) {
  const Text reason = http::obsolete_reason(http::int_to_status(status));
  return {reason.data(), reason.size()};
}

Http1Parser::Http1Parser(Expect expect) {
  if (expect == Expect::request) {
    reader_ = std::make_unique<BeastReader<true>>(false);
  } else {
    reader_ = std::make_unique<BeastReader<false>>(expect == Expect::response_to_head);
  }
}

Http1Parser::~Http1Parser() = default;

bool Http1Parser::read_head(Buffer& input) { return reader_->read_head(input); }
void Http1Parser::read_body(Buffer& input, Body& body) { reader_->read_body(input, body); }
void Http1Parser::read_end_of_input(Body& body) { reader_->read_end_of_input(body); }
Http1Head& Http1Parser::head() { return reader_->head; }
bool Http1Parser::done() const { return reader_->done(); }
const std::optional<Refusal>& Http1Parser::error() const { return reader_->error; }

}  // namespace space
