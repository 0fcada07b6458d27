#include "http1/target.h"

#include <charconv>
#include <utility>

#include "common/error.h"
#include "common/text.h"

namespace space {
namespace {

enum class Plus { itself, space };

std::string decoded(std::string_view text, Plus plus) {
  std::string bytes;
  for (std::size_t at = 0; at < text.size(); ++at) {
    auto byte = static_cast<unsigned char>(text[at] == '+' && plus == Plus::space ? ' ' : text[at]);
    if (byte == '%') {
      const std::string_view digits = text.substr(at + 1, 2);
      if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
        throw Error(Exit::usage, "the URL", "has a '%' without two hexadecimal digits", "write '%' as %25");
      at += 2;
    }
    if (byte == '\0') throw Error(Exit::usage, "the URL", "has a NUL byte");
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

}  // namespace

Target Target::parse(std::string_view text) {
  if (!text.starts_with('/')) throw Error(Exit::usage, "the URL", "its path does not begin with a slash");
  const std::size_t mark = std::min(text.find('?'), text.size());
  Target target;
  for (const std::string_view segment : split(text.substr(1, mark - 1), '/'))
    target.segments.push_back(decoded(segment, Plus::itself));
  for (const std::string_view pair : split(text.substr(std::min(mark + 1, text.size())), '&')) {
    if (pair.empty()) continue;
    const std::size_t equals = std::min(pair.find('='), pair.size());
    target.query.emplace(decoded(pair.substr(0, equals), Plus::space),
                         decoded(pair.substr(std::min(equals + 1, pair.size())), Plus::space));
  }
  return target;
}

std::string Target::text() const {
  std::string text;
  for (const std::string& segment : segments) text += '/' + url_encode(segment);
  for (char mark = '?'; const auto& [key, value] : query)
    text += cat(std::exchange(mark, '&'), url_encode(key), '=', url_encode(value));
  return text;
}

}  // namespace space
