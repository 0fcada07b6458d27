#include "front/e2b/connect.h"

#include "common/text.h"

namespace space::api::e2b {
namespace {

constexpr std::size_t kHeaderSize = 5;
constexpr char kEndOfStream = 2;

}  // namespace

bool MessageReader::fill(std::size_t size) {
  for (std::string_view piece; buffer_.size() < size && !(piece = source_()).empty();) buffer_ += piece;
  if (buffer_.size() < size && !buffer_.empty())
    throw Error(Exit::usage, "the body", "ends within a message");
  return !buffer_.empty();
}

std::optional<Json> MessageReader::next() {
  if (!fill(kHeaderSize) || buffer_[0] == kEndOfStream) return std::nullopt;
  if (buffer_[0] != 0)
    throw Error(Exit::usage, "the body", "has a compressed message, or is no stream of messages");
  std::size_t size = 0;
  for (const char byte : buffer_.substr(1, 4)) size = size << 8U | static_cast<unsigned char>(byte);
  admit_(size);
  fill(kHeaderSize + size);
  Json message = Json::parse(std::string_view(buffer_).substr(kHeaderSize, size), "the request");
  buffer_.erase(0, kHeaderSize + size);
  return message;
}

MessageWriter::MessageWriter(Call& call)
    : call_(call),
      longest_silence_(std::clamp<std::uint64_t>(
          parse_number(call.header("keepalive-ping-interval")).value_or(50), 1, 3600)),
      quiet_until_(longest_silence_) {}

void MessageWriter::write(char flags, const Json& message) {
  if (!call_.has_begun()) call_.begin("application/connect+json");
  const std::string text = message.dump();
  std::string frame(1, flags);
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(text.size() >> shift);
  call_.write(frame += text);
  quiet_until_ = longest_silence_;
}

void MessageWriter::write(const Json& message) { write(0, message); }

void MessageWriter::keep_alive(const Json& message) {
  if (call_.has_begun() && quiet_until_.passed()) write(message);
}

void MessageWriter::end(const Json& failure) {
  write(kEndOfStream, failure.is_null() ? Json::object() : Json::object({{"error", failure}}));
}

}  // namespace space::api::e2b
