#include "front/connections/opening.h"

#include <algorithm>
#include <optional>

#include "front/io/byte_reader.h"
#include "front/stated_limits.h"
#include "http1/http_message.h"
#include "policy/policy.h"

namespace space::front {
namespace {

using Kind = Opening::Kind;

constexpr unsigned kHandshakeRecord = 22;
constexpr unsigned kClientHello = 1;
constexpr unsigned kServerNameExtension = 0;
constexpr unsigned kRecordSizeLimitExtension = 28;
constexpr unsigned kHostName = 0;

// RFC 6066, section 3. A list of several names is refused, since servers differ on which they take.
std::optional<std::string> read_server_name(std::string_view extension) {
  ByteReader outer(extension);
  ByteReader list(outer.counted(2));
  const std::uint32_t type = list.number(1);
  const std::string_view name = list.counted(2);
  if (!list.ok() || type != kHostName || list.remaining() + outer.remaining() != 0) return std::nullopt;
  if (auto canonical = canonical_host(name)) return canonical;
  // The RFC forbids addresses, but some clients send the one that they connect to.
  if (name.find('\0') == std::string_view::npos && IpAddress::parse(name)) return "";
  return std::nullopt;
}

// RFC 8446, section 4.1.2.
Opening read_client_hello(std::string_view body) {
  ByteReader hello(body);
  hello.bytes(2 + 32);  // version, random
  hello.counted(1);     // session id
  hello.counted(2);     // cipher suites
  hello.counted(1);     // compression methods
  ByteReader extensions(hello.remaining() > 0 ? hello.counted(2) : "");
  if (!hello.ok() || hello.remaining() > 0) return {Kind::bad_hello};

  std::optional<std::string> name;
  bool prefers_http1 = false;
  while (extensions.remaining() > 0) {
    const std::uint32_t type = extensions.number(2);
    const std::string_view content = extensions.counted(2);
    if (!extensions.ok()) return {Kind::bad_hello};
    prefers_http1 |= type == kRecordSizeLimitExtension;
    if (type != kServerNameExtension) continue;
    if (name) return {Kind::bad_hello};
    name = read_server_name(content);
    if (!name) return {Kind::bad_hello};
  }
  return {Kind::tls, name.value_or(""), prefers_http1};
}

// A ClientHello may be spread over any number of records.
Opening classify_tls(std::string_view bytes) {
  ByteReader records(bytes.substr(0, kMaxClientHelloBytes));
  std::string handshake;
  for (;;) {
    const std::uint32_t record_type = records.number(1);
    records.bytes(2);  // version
    const std::string_view fragment = records.counted(2);
    if (!records.ok()) return {bytes.size() < kMaxClientHelloBytes ? Kind::partial_hello : Kind::bad_hello};
    if (record_type != kHandshakeRecord || fragment.empty()) return {Kind::bad_hello};

    handshake += fragment;
    ByteReader message(handshake);
    if (message.number(1) != kClientHello) return {Kind::bad_hello};
    const std::string_view body = message.counted(3);
    if (message.ok()) return read_client_hello(body);
  }
}

// An opaque protocol whose first message ends in no newline should not have to wait for one.
bool could_be_method(std::string_view start) {
  return start.size() <= 16 &&
         std::ranges::all_of(start, [](char c) { return (c >= 'A' && c <= 'Z') || c == '-'; });
}

// Lenient on purpose: what a lenient origin would take for HTTP must meet the strict parser, and not pass
// as opaque bytes.
Kind classify_text(std::string_view bytes) {
  bytes.remove_prefix(std::min(bytes.find_first_not_of("\r\n"), bytes.size()));
  const std::size_t line_end = bytes.find('\n');
  const std::string_view line = bytes.substr(0, line_end);
  const std::string_view method = line.substr(0, line.find_first_of(" \t"));
  if (!line.empty() && !is_token(method)) return Kind::opaque;
  if (line_end == std::string_view::npos) return could_be_method(method) ? Kind::undecided : Kind::opaque;
  if (line == "PRI * HTTP/2.0\r") return Kind::http2;
  const std::string_view words = line.substr(0, line.find_last_not_of(" \t\r") + 1);
  const std::string_view version = words.substr(words.find_last_of(" \t") + 1);
  return same_text(version.substr(0, 5), "HTTP/") ? Kind::http1 : Kind::opaque;
}

}  // namespace

Opening classify_opening(std::string_view bytes) {
  if (bytes == "\x16" || bytes.starts_with("\x16\x03")) return classify_tls(bytes);
  const Kind kind = classify_text(bytes);
  // A request line this long gets its refusal from the HTTP parser.
  return {kind == Kind::undecided && bytes.size() > kMaxHeadBytes ? Kind::http1 : kind};
}

}  // namespace space::front
