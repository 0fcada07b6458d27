#include "http1/http_message.h"

#include <algorithm>
#include <array>

#include "common/text.h"
#include "http1/bounds.h"

namespace space {
namespace {

char lowered(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_token_character(char c) {
  return (lowered(c) >= 'a' && lowered(c) <= 'z') || (c >= '0' && c <= '9') ||
         std::string_view("!#$%&'*+-.^_`|~").find(c) != std::string_view::npos;
}

}  // namespace

bool move_body(Body& from, Body& to) {
  if (to.ended || to.bytes.size() >= kWindowBytes || (from.bytes.empty() && !from.ended)) return false;
  to.bytes.take_all(from.bytes);
  to.trailers.swap(from.trailers);
  to.ended = from.ended;
  return true;
}

bool status_allows_body(std::uint16_t status) { return status >= 200 && status != 204 && status != 304; }

bool is_idempotent(std::string_view method) {  // RFC 9110, section 9.2.2
  constexpr std::array kMethods = {"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"};
  return std::ranges::find(kMethods, method) != kMethods.end();
}

bool same_text(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lowered, lowered);
}

bool is_token(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_token_character);
}

const std::string* find_header(const Headers& headers, std::string_view name) {
  for (const Header& header : headers) {
    if (same_text(header.name, name)) return &header.value;
  }
  return nullptr;
}

std::string header_value(const Headers& headers, std::string_view name) {
  const std::string* const value = find_header(headers, name);
  return value != nullptr ? *value : "";
}

void remove_header(Headers& headers, std::string_view name) {
  std::erase_if(headers, [&](const Header& header) { return same_text(header.name, name); });
}

std::vector<std::string> header_items(const Headers& headers, std::string_view name) {
  std::vector<std::string> items;
  for (const Header& header : headers) {
    if (!same_text(header.name, name)) continue;
    for (const std::string_view item : split(header.value, ',')) {
      if (!trim(item).empty()) items.emplace_back(trim(item));
    }
  }
  return items;
}

bool has_header_item(const Headers& headers, std::string_view name, std::string_view item) {
  return std::ranges::any_of(header_items(headers, name),
                             [&](const std::string& found) { return same_text(found, item); });
}

void strip_hop_headers(Headers& headers) {
  constexpr std::array kHopHeaders = {"connection",        "content-length",   "http2-settings",
                                      "keep-alive",        "proxy-connection", "te",
                                      "transfer-encoding", "upgrade"};
  const std::vector<std::string> named = header_items(headers, "connection");
  std::erase_if(headers, [&](const Header& header) {
    std::string folded = header.name;  // as CGI and its heirs read it
    std::ranges::replace(folded, '_', '-');
    return std::ranges::any_of(kHopHeaders, [&](auto name) { return same_text(name, folded); }) ||
           std::ranges::any_of(named, [&](const auto& name) { return same_text(name, header.name); });
  });
}

}  // namespace space
