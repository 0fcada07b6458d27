#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace space {

namespace detail {
inline void append(std::string& out, std::string_view part) { out += part; }
inline void append(std::string& out, char part) { out += part; }
template <std::integral Number>
void append(std::string& out, Number part) {
  out += std::to_string(part);
}
}  // namespace detail

// Concatenates strings, characters and integers.
template <typename... Parts>
std::string cat(const Parts&... parts) {
  std::string out;
  (detail::append(out, parts), ...);
  return out;
}

// Keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
// NAME=value for each.
std::vector<std::string> to_assignments(const std::map<std::string, std::string>& variables);
std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
std::string lower_case(std::string_view text);

// The whole of `text` as a decimal number without sign.
std::optional<std::uint64_t> parse_number(std::string_view text);

std::string to_hex(std::string_view bytes);

// All but letters, digits and `plain` become %XX.
std::string url_encode(std::string_view text, std::string_view plain = "-._~");

// For a terminal: control characters (C1 too) and bytes that are not UTF-8 become \xNN.
enum class Newlines { escape, keep };
std::string printable(std::string_view bytes, Newlines newlines = Newlines::escape);

// For a command that is shown to be pasted: quoted, if a shell would otherwise change it.
std::string shell_word(std::string_view text);

// Arbitrary bytes as a JSON string and back: '%' and bytes that are not UTF-8 become %NN.
std::string escape_bytes(std::string_view bytes);
std::string unescape_bytes(std::string_view text);

}  // namespace space
