#include "front/http/http2_session.h"

#include <malloc.h>
#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "common/text.h"
#include "front/http/request_checks.h"
#include "front/stated_limits.h"

namespace space::front {
namespace {

// What one stream may have in flight. An origin is far away and the guest is not.
constexpr std::uint32_t kGuestStreamWindow = 256 * 1024;
constexpr std::uint32_t kOriginStreamWindow = 1024 * 1024;
constexpr std::int32_t kConnectionWindow = 1 << 30;
constexpr std::size_t kFrameHeaderSize = 9;
// nghttp2 bounds the acknowledgements that a peer can make it queue, but not the resets.
constexpr std::size_t kMaxQueuedFrames = 8 * kMaxStreams;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// nghttp2 copies the text, and lower-cases the names, before a submit returns.
class FieldList {
 public:
  FieldList() { fields_.reserve(16); }

  void add(std::string_view name, std::string_view value, bool sensitive = false) {
    const auto octets = [](std::string_view text) {
      return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
    };
    fields_.push_back(
        {octets(name), octets(value), name.size(), value.size(),
         static_cast<std::uint8_t>(sensitive ? NGHTTP2_NV_FLAG_NO_INDEX : NGHTTP2_NV_FLAG_NONE)});
  }
  void add(const Headers& headers, const std::optional<std::uint64_t>& content_length = {}) {
    for (const Header& header : headers) add(header.name, header.value, header.sensitive);
    if (content_length) add("content-length", length_ = std::to_string(*content_length));
  }

  const nghttp2_nv* data() const { return fields_.data(); }
  std::size_t size() const { return fields_.size(); }

 private:
  std::vector<nghttp2_nv> fields_;
  std::string length_;
};

// Credentials pass through nghttp2's buffers, so those come from the heap that is wiped.
nghttp2_mem wiped_allocator() {
  return {
      .malloc = [](std::size_t size, void*) { return std::malloc(size); },
      .free = [](void* block, void*) { operator delete(block); },
      .calloc = [](std::size_t count, std::size_t size, void*) { return std::calloc(count, size); },
      .realloc =
          [](void* block, std::size_t size, void*) {
            void* moved = std::malloc(size);
            if (moved == nullptr || block == nullptr) return moved;
            std::memcpy(moved, block, std::min(size, malloc_usable_size(block)));
            operator delete(block);
            return moved;
          },
  };
}

}  // namespace

std::optional<std::uint64_t> FieldBlock::content_length() const {
  const std::string* value = find_header(fields, "content-length");
  return value != nullptr ? parse_number(*value) : std::nullopt;
}

struct Http2Session::Callbacks {
  static Http2Session& self(void* user) { return *static_cast<Http2Session*>(user); }

  static int on_begin_headers(nghttp2_session*, const nghttp2_frame*, void* user) noexcept {
    self(user).block_ = {};
    self(user).block_.pseudo.reserve(4);
    self(user).block_.fields.reserve(12);
    self(user).block_bytes_ = 0;
    return 0;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame*, const std::uint8_t* name,
                       std::size_t name_size, const std::uint8_t* value, std::size_t value_size, std::uint8_t,
                       void* user) noexcept {
    FieldBlock& block = self(user).block_;
    self(user).block_bytes_ += name_size + value_size;
    block.oversized |= self(user).block_bytes_ > kMaxHeadBytes || block.fields.size() == kMaxHeadFields;
    if (block.oversized) return 0;
    Header header{std::string(text_of(name, name_size)), std::string(text_of(value, value_size))};
    (header.name.starts_with(':') ? block.pseudo : block.fields).push_back(std::move(header));
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* user) noexcept {
    const nghttp2_frame_hd& header = frame->hd;
    if (header.type != NGHTTP2_HEADERS && header.type != NGHTTP2_DATA) return 0;
    const bool is_last = (header.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    Handler& handler = self(user).handler_;
    if (header.type == NGHTTP2_HEADERS)
      handler.on_fields(header.stream_id, std::move(self(user).block_), is_last);
    if (is_last) handler.on_end(header.stream_id);
    return 0;
  }

  static int on_data(nghttp2_session* session, std::uint8_t, StreamId stream, const std::uint8_t* bytes,
                     std::size_t size, void* user) noexcept {
    self(user).handler_.on_data(stream, text_of(bytes, size));
    return nghttp2_session_consume_connection(session, size);
  }

  static int on_close(nghttp2_session*, StreamId stream, std::uint32_t error, void* user) noexcept {
    self(user).handler_.on_close(stream, static_cast<Http2Error>(error));
    return 0;
  }

  // Says how much the next DATA frame holds; `write_data` then copies it straight to the channel.
  static ssize_t plan_data(nghttp2_session* session, StreamId stream, std::uint8_t*, std::size_t room,
                           std::uint32_t* flags, nghttp2_data_source*, void* user) noexcept {
    const Body* body = self(user).handler_.outgoing(stream);
    if (body == nullptr || (body->bytes.empty() && !body->ended)) return NGHTTP2_ERR_DEFERRED;
    const std::size_t size = std::min(room, body->bytes.size());
    *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (body->ended && size == body->bytes.size()) {
      *flags |= NGHTTP2_DATA_FLAG_EOF;
      if (!body->trailers.empty()) {
        *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
        FieldList trailers;
        trailers.add(body->trailers);
        if (nghttp2_submit_trailer(session, stream, trailers.data(), trailers.size()) != 0) {
          return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        }
      }
    }
    return static_cast<ssize_t>(size);
  }

  static int write_data(nghttp2_session*, nghttp2_frame* frame, const std::uint8_t* header, std::size_t size,
                        nghttp2_data_source*, void* user) noexcept {
    Http2Session& session = self(user);
    Buffer& bytes = session.handler_.outgoing(frame->hd.stream_id)->bytes;
    Buffer& output = session.channel_.output();
    const std::string_view part = bytes.view().substr(0, size);
    if (size < bytes.size())
      output.prepare(std::min(bytes.size(), kWindowBytes));  // grows once, not for each frame
    output.append(text_of(header, kFrameHeaderSize));
    output.append(part);
    session.handler_.on_sent(frame->hd.stream_id, part);
    bytes.consume(size);
    return session.channel_.congested() ? NGHTTP2_ERR_PAUSE : 0;
  }

  static constexpr nghttp2_data_provider kProvider{.source = {}, .read_callback = plan_data};

  static const nghttp2_session_callbacks* table() {
    static const nghttp2_session_callbacks* const callbacks = [] {
      nghttp2_session_callbacks* made = nullptr;
      if (nghttp2_session_callbacks_new(&made) != 0) throw std::bad_alloc();
      nghttp2_session_callbacks_set_on_begin_headers_callback(made, on_begin_headers);
      nghttp2_session_callbacks_set_on_header_callback(made, on_header);
      nghttp2_session_callbacks_set_on_frame_recv_callback(made, on_frame);
      nghttp2_session_callbacks_set_on_data_chunk_recv_callback(made, on_data);
      nghttp2_session_callbacks_set_on_stream_close_callback(made, on_close);
      nghttp2_session_callbacks_set_send_data_callback(made, write_data);
      return made;
    }();
    return callbacks;
  }

  static const nghttp2_option* options() {
    static const nghttp2_option* const options = [] {
      nghttp2_option* made = nullptr;
      if (nghttp2_option_new(&made) != 0) throw std::bad_alloc();
      nghttp2_option_set_no_auto_window_update(made, 1);
      nghttp2_option_set_no_closed_streams(made, 1);
      nghttp2_option_set_max_send_header_block_length(made, 2 * kMaxHeadBytes);
      return made;
    }();
    return options;
  }
};

Http2Session::Http2Session(Role role, Handler& handler, Channel& channel)
    : handler_(handler), channel_(channel) {
  nghttp2_mem allocator = wiped_allocator();
  const bool is_server = role == Role::server;
  const auto create = is_server ? nghttp2_session_server_new3 : nghttp2_session_client_new3;
  if (create(&session_, Callbacks::table(), this, Callbacks::options(), &allocator) != 0)
    throw std::bad_alloc();

  const auto settings = std::to_array<nghttp2_settings_entry>({
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, is_server ? kGuestStreamWindow : kOriginStreamWindow},
      is_server ? nghttp2_settings_entry{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreams}
                : nghttp2_settings_entry{NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
  });
  failed_ = nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size()) != 0 ||
            nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, kConnectionWindow) != 0;
}

Http2Session::~Http2Session() { nghttp2_session_del(session_); }

void Http2Session::receive() {
  Buffer& input = channel_.input();
  if (!failed_ && !input.empty()) {
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(input.view().data());
    failed_ = nghttp2_session_mem_recv(session_, bytes, input.size()) < 0 ||
              nghttp2_session_get_outbound_queue_size(session_) > kMaxQueuedFrames;
  }
  input.clear();
}

bool Http2Session::send() {
  const std::size_t before = channel_.output().size();
  while (!failed_ && !channel_.congested()) {
    const std::uint8_t* bytes = nullptr;
    const ssize_t size = nghttp2_session_mem_send(session_, &bytes);
    failed_ = size < 0;
    if (size <= 0) break;
    channel_.output().append(text_of(bytes, static_cast<std::size_t>(size)));
  }
  return channel_.output().size() != before;
}

bool Http2Session::is_over() const {
  return failed_ || (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0);
}

bool Http2Session::may_open_stream(std::size_t open) const {
  const std::size_t allowed =
      nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  return !failed_ && nghttp2_session_check_request_allowed(session_) != 0 &&
         open < std::min(allowed, kMaxStreams);
}

StreamId Http2Session::submit_request(const Request& request, std::string_view scheme) {
  const std::string path = origin_form(request.target);
  FieldList fields;
  fields.add(":method", request.method);
  fields.add(":scheme", scheme);
  fields.add(":authority", request.authority);
  fields.add(":path", path);
  fields.add(request.headers, request.content_length);
  return nghttp2_submit_request(session_, nullptr, fields.data(), fields.size(),
                                request.has_body ? &Callbacks::kProvider : nullptr, nullptr);
}

void Http2Session::submit_response(StreamId stream, const Response& response, bool has_body) {
  const std::string status = std::to_string(response.status);
  const bool may_state_length = !response.is_interim() && response.status != 204;
  FieldList fields;
  fields.add(":status", status);
  fields.add(response.headers, may_state_length ? response.content_length : std::nullopt);
  const int result = response.is_interim()
                         ? nghttp2_submit_headers(session_, NGHTTP2_FLAG_NONE, stream, nullptr, fields.data(),
                                                  fields.size(), nullptr)
                         : nghttp2_submit_response(session_, stream, fields.data(), fields.size(),
                                                   has_body ? &Callbacks::kProvider : nullptr);
  if (result != 0) reset(stream, Http2Error::internal);
}

void Http2Session::resume(StreamId stream) { nghttp2_session_resume_data(session_, stream); }

void Http2Session::acknowledge(StreamId stream, std::size_t bytes) {
  if (bytes > 0) failed_ |= nghttp2_session_consume_stream(session_, stream, bytes) != 0;
}

void Http2Session::reset(StreamId stream, Http2Error error) {
  failed_ |=
      nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, stream, static_cast<std::uint32_t>(error)) != 0;
}

void Http2Session::say_goodbye() {
  nghttp2_session_terminate_session(session_, NGHTTP2_NO_ERROR);
  send();
}

}  // namespace space::front
