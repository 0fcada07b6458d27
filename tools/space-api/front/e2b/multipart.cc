#include "front/e2b/multipart.h"

#include "common/text.h"

namespace space::api::e2b {
namespace {

constexpr std::size_t kPiece = 64 * kKiB;
constexpr std::size_t kLongestLine = 16 * kKiB;
constexpr int kMostHeaders = 32;

[[noreturn]] void refuse(std::string_view cause) { throw Error(Exit::usage, "the multipart body", cause); }

// Browsers leave a backslash as it is, and others double it.
std::string take_value(std::string_view& text) {
  std::string value;
  const bool is_quoted = text.starts_with('"');
  std::size_t at = is_quoted ? 1 : 0;
  for (; at < text.size() && text[at] != (is_quoted ? '"' : ';'); ++at) {
    if (is_quoted && (text.substr(at, 2) == R"(\\)" || text.substr(at, 2) == "\\\"")) ++at;
    value += text[at];
  }
  text.remove_prefix(at);
  return is_quoted ? value : std::string(trim(value));
}

}  // namespace

std::optional<std::string> parameter_of(std::string_view header, std::string_view name) {
  for (std::size_t semicolon = 0; (semicolon = header.find(';')) != std::string_view::npos;) {
    header.remove_prefix(semicolon + 1);
    const std::size_t equals = header.find('=');
    if (equals == std::string_view::npos) break;
    const bool is_wanted = same_text(trim(header.substr(0, equals)), name);
    header = trim(header.substr(equals + 1));
    std::string value = take_value(header);
    if (is_wanted) return value;
  }
  return std::nullopt;
}

Multipart::Multipart(std::string_view content_type, Source source) : source_(std::move(source)) {
  const std::string boundary = parameter_of(content_type, "boundary").value_or("");
  if (boundary.empty() || boundary.size() > 256)
    refuse("its Content-Type names no boundary of up to 256 bytes");
  delimiter_ = "\r\n--" + boundary;
}

void Multipart::fill() {
  const std::string_view piece = source_();
  if (piece.empty()) refuse("it ends before its last boundary");
  buffer_ += piece;
}

std::string Multipart::take_line() {
  std::size_t end = 0;
  while ((end = buffer_.find("\r\n")) == std::string::npos && buffer_.size() <= kLongestLine) fill();
  if (end > kLongestLine) refuse("a part's header is too long");
  std::string line = buffer_.substr(0, end);
  buffer_.erase(0, end + 2);
  return line;
}

std::string_view Multipart::read() {
  buffer_.erase(0, given_);
  // The end of the buffer may be the start of a delimiter.
  const auto certain = [&] { return buffer_.size() - std::min(buffer_.size(), delimiter_.size()); };
  for (std::size_t searched = 0; (given_ = buffer_.find(delimiter_, searched)) == std::string::npos; fill()) {
    searched = given_ = certain();
    if (given_ >= kPiece) break;
  }
  return std::string_view(buffer_).substr(0, given_);
}

std::optional<std::string> Multipart::next_part() {
  while (!read().empty()) continue;
  while (buffer_.size() < delimiter_.size() + 2) fill();
  if (buffer_.compare(delimiter_.size(), 2, "--") == 0) return std::nullopt;
  buffer_.erase(0, delimiter_.size());
  if (!trim(take_line()).empty()) refuse("a part holds its boundary");
  std::string disposition;
  for (int count = 0; count < kMostHeaders; ++count) {
    const std::string line = take_line();
    if (line.empty()) return disposition;
    if (lower_case(line).starts_with("content-disposition:")) disposition = line;
  }
  refuse("a part has too many headers");
}

}  // namespace space::api::e2b
