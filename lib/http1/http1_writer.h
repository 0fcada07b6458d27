// Writes HTTP/1.1. Every message is framed afresh, so its reader sees the boundaries that were checked.
#pragma once

#include "http1/http_message.h"

namespace space {

enum class Framing { as_is, chunked };

// Chunked if the length is unknown, or trailers are announced or usual: only chunks can carry those.
Framing choose_framing(const Headers& headers, const std::optional<std::uint64_t>& content_length);

void write_request_head(Buffer& out, const Request& request, Framing framing);
// `connection` is the value of the Connection header, if there is to be one.
void write_response_head(Buffer& out, const Response& response, Framing framing, std::string_view connection);
// Writes all that `body` holds. Returns true if that was its end; it must not be called again then.
bool write_body(Buffer& out, Body& body, Framing framing);

}  // namespace space
