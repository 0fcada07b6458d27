// Requests and responses, apart from the protocol that carries them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "http1/buffer.h"

namespace space {

struct Header {
  std::string name;
  std::string value;
  bool sensitive = false;  // holds a credential, and so stays out of HTTP/2's compression table

  bool operator==(const Header&) const = default;
};

using Headers = std::vector<Header>;

// In both, `headers` holds no framing, no Host and nothing hop-by-hop: each side writes its own.
struct Request {
  std::string method;
  std::string target;     // as sent, which may be in absolute form
  std::string authority;  // Host or :authority, as sent
  Headers headers;
  std::optional<std::uint64_t> content_length;
  bool has_body = false;
  bool is_websocket = false;
};

struct Response {
  std::uint16_t status = 0;
  std::string reason;
  Headers headers;
  std::optional<std::uint64_t> content_length;

  // 101 ends the HTTP part of an exchange, so it counts as final.
  bool is_interim() const { return status < 200 && status != 101; }
};

// The part of a body that is waiting to move on.
struct Body {
  Buffer bytes;
  Headers trailers;  // set together with `ended`
  bool ended = false;

  bool exhausted() const { return ended && bytes.empty(); }
};

// Moves what `from` holds, unless `to` is full. Returns whether anything changed.
bool move_body(Body& from, Body& to);

bool status_allows_body(std::uint16_t status);
bool is_idempotent(std::string_view method);

bool same_text(std::string_view a, std::string_view b);  // but for ASCII case
bool is_token(std::string_view text);

// Null if absent; the first if there are several.
const std::string* find_header(const Headers& headers, std::string_view name);
std::string header_value(const Headers& headers, std::string_view name);  // empty if absent
void remove_header(Headers& headers, std::string_view name);
// The comma-separated items of all headers of this name.
std::vector<std::string> header_items(const Headers& headers, std::string_view name);
bool has_header_item(const Headers& headers, std::string_view name, std::string_view item);
// Removes what describes one connection or its framing, and whatever Connection names.
void strip_hop_headers(Headers& headers);

}  // namespace space
