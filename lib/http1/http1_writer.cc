#include "http1/http1_writer.h"

#include <array>
#include <charconv>

#include "http1/http1_parser.h"

namespace space {
namespace {

void write(Buffer& out, std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) out.append(part);
}

void write_fields(Buffer& out, const Headers& headers) {
  for (const Header& header : headers) write(out, {header.name, ": ", header.value, "\r\n"});
}

void end_head(Buffer& out, Framing framing, const std::optional<std::uint64_t>& content_length) {
  if (framing == Framing::chunked) {
    out.append("Transfer-Encoding: chunked\r\n");
  } else if (content_length) {
    write(out, {"Content-Length: ", std::to_string(*content_length), "\r\n"});
  }
  out.append("\r\n");
}

// Not gRPC-Web, which has its trailers in the body.
bool is_grpc(const Headers& headers) {
  const std::string* type = find_header(headers, "content-type");
  return type != nullptr &&
         same_text(std::string_view(*type).substr(0, type->find_first_of("+; ")), "application/grpc");
}

constexpr std::string_view kUpgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\n";

}  // namespace

Framing choose_framing(const Headers& headers, const std::optional<std::uint64_t>& content_length) {
  const bool may_have_trailers = find_header(headers, "trailer") != nullptr || is_grpc(headers);
  return content_length && !may_have_trailers ? Framing::as_is : Framing::chunked;
}

void write_request_head(Buffer& out, const Request& request, Framing framing) {
  write(out, {request.method, " ", request.target, " HTTP/1.1\r\nHost: ", request.authority, "\r\n"});
  write_fields(out, request.headers);
  if (request.is_websocket) out.append(kUpgrade);
  end_head(out, framing, request.content_length);
}

void write_response_head(Buffer& out, const Response& response, Framing framing,
                         std::string_view connection) {
  // HTTP/2 has no reason phrase, and some clients miss the status without one.
  const std::string_view reason = response.reason.empty() ? usual_reason(response.status) : response.reason;
  write(out, {"HTTP/1.1 ", std::to_string(response.status), " ", reason, "\r\n"});
  write_fields(out, response.headers);
  if (response.status == 101) {
    out.append(find_header(response.headers, "upgrade") != nullptr ? "Connection: Upgrade\r\n" : kUpgrade);
  } else if (!connection.empty()) {
    write(out, {"Connection: ", connection, "\r\n"});
  }
  end_head(out, framing, response.content_length);
}

bool write_body(Buffer& out, Body& body, Framing framing) {
  if (framing == Framing::as_is) {
    out.take_all(body.bytes);
    return body.ended;
  }
  if (!body.bytes.empty()) {
    std::array<char, 16> size;
    const char* end = std::to_chars(size.data(), size.data() + size.size(), body.bytes.size(), 16).ptr;
    out.prepare(body.bytes.size() + 2 * size.size());  // grows once
    write(out, {{size.data(), end}, "\r\n", body.bytes.view(), "\r\n"});
    body.bytes.clear();
  }
  if (!body.ended) return false;
  out.append("0\r\n");
  write_fields(out, body.trailers);
  out.append("\r\n");
  return true;
}

}  // namespace space
