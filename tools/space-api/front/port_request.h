// A request that is meant for a port of a guest, taken apart into what is ours and what the guest gets.
#pragma once

#include <optional>

#include "http1/http1_parser.h"

namespace space::api {

constexpr std::string_view kTokenName = "space_token";  // in a query

// Only the server itself sets this, so the guest may believe it: the variables of the sandbox's commands.
constexpr const char* kEnvironmentHeader = "Space-Environment";

// A browser lets no other guest's page set a cookie with this prefix, but takes one only over TLS.
inline std::string cookie_name(bool has_tls) { return (has_tls ? "__Host-" : "") + std::string(kTokenName); }

struct PortRequest {
  std::string sandbox;
  std::uint16_t port = 0;
  // By its host name, and so at an origin of its own. Otherwise by headers, at the API's.
  bool by_host = false;
  std::string token;
  bool token_in_url = false;
  Request forwarded;  // without any token
};

// Nothing for a request to the API. Throws Exit::usage.
std::optional<PortRequest> port_request(const Http1Head& head, std::string_view domain, bool has_tls);

}  // namespace space::api
