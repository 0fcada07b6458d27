#include "front/port_request.h"

#include <algorithm>

#include "api_wire/token_kinds.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "front/call.h"

namespace space::api {
namespace {

std::uint16_t port_in(std::string_view text, std::string_view what) {
  return static_cast<std::uint16_t>(parse_count(text, what, 1, UINT16_MAX));
}

// Only an id is taken, since a name may be another tenant's tomorrow, or at the same time.
std::optional<PortRequest> addressed_by_host(std::string_view authority, std::string_view domain) {
  std::string host = lower_case(authority.substr(0, authority.find(':')));
  if (host.ends_with('.')) host.pop_back();
  if (domain.empty() || !host.ends_with(cat('.', domain))) return std::nullopt;
  const std::vector<std::string_view> parts =
      split(std::string_view(host).substr(0, host.size() - domain.size() - 1), '-');
  if (parts.size() != 2 || !parse_number(parts[0])) return std::nullopt;
  if (!is_id(parts[1]))
    throw Error(Exit::usage, host, cat("expected PORT-ID.", domain), "ID is the sandbox's id, not its name");
  return PortRequest{std::string(parts[1]), port_in(parts[0], "the port"), true};
}

std::optional<PortRequest> addressed_by_headers(const Headers& headers) {
  const std::string sandbox = header_value(headers, "space-sandbox");
  const std::string port = header_value(headers, "space-port");
  if (sandbox.empty() && port.empty()) return std::nullopt;
  if (sandbox.empty() || port.empty())
    throw Error(Exit::usage, "the request", "needs both Space-Sandbox and Space-Port");
  return PortRequest{sandbox, port_in(port, "Space-Port")};
}

// Takes each NAME=VALUE with that name out of the list, and returns the last value.
std::string take_token(std::string& list, char separator, std::string_view name) {
  const std::string start = cat(name, '=');
  std::string token;
  std::vector<std::string> others;
  for (const std::string_view item : split(list, separator)) {
    trim(item).starts_with(start) ? void(token = trim(item).substr(start.size()))
                                  : void(others.emplace_back(item));
  }
  list = trim(join(others, {&separator, 1}));
  return token;
}

std::string take_from_url(std::string& target) {
  const std::size_t mark = target.find('?');
  if (mark == std::string::npos) return {};
  std::string query = target.substr(mark + 1);
  const std::string before = query;
  std::string token = take_token(query, '&', kTokenName);
  if (query != before) target = cat(target.substr(0, mark), query.empty() ? "" : "?", query);
  return token;
}

std::string take_from_cookies(Headers& headers, bool has_tls) {
  std::string token;
  for (Header& header : headers) {
    if (!same_text(header.name, "cookie")) continue;
    if (std::string found = take_token(header.value, ';', cookie_name(has_tls)); !found.empty())
      token = std::move(found);
  }
  std::erase_if(
      headers, [](const Header& header) { return same_text(header.name, "cookie") && header.value.empty(); });
  return token;
}

// No header that is a token of ours goes on. Any other Authorization is the guest's own business.
std::string take_from_headers(Headers& headers) {
  std::string token = header_value(headers, "space-token");
  std::erase_if(headers, [&](const Header& header) {
    const std::string bearer = same_text(header.name, "authorization") ? bearer_token(header.value) : "";
    const bool is_ours = is_our_token(bearer);
    if (is_ours && token.empty()) token = bearer;
    return is_ours || is_our_token(header.value);
  });
  for (const char* name : {"space-token", "space-sandbox", "space-port", kEnvironmentHeader})
    remove_header(headers, name);
  return token;
}

// To a browser all guests are one site, so it sends the cookie along with another guest's requests too.
bool is_from_elsewhere(const Http1Head& head, const std::string& authority) {
  const std::string origin = lower_case(header_value(head.headers, "origin"));
  const std::string site = header_value(head.headers, "sec-fetch-site");
  if (!origin.empty()) return !origin.ends_with("://" + lower_case(authority));
  return site.ends_with("-site") && header_value(head.headers, "sec-fetch-dest") != "document";
}

}  // namespace

std::optional<PortRequest> port_request(const Http1Head& head, std::string_view domain, bool has_tls) {
  const std::string authority = header_value(head.headers, "host");
  std::optional<PortRequest> request = addressed_by_host(authority, domain);
  if (!request) request = addressed_by_headers(head.headers);
  if (!request) return std::nullopt;
  if (!head.target.starts_with('/'))
    throw Error(Exit::usage, "the URL", "its path does not begin with a slash");

  Request& forwarded = request->forwarded;
  forwarded = {head.method, head.target, authority, head.headers, head.content_length};
  forwarded.has_body = head.content_length > 0U || find_header(head.headers, "transfer-encoding") != nullptr;
  forwarded.is_websocket = has_header_item(head.headers, "upgrade", "websocket") && !forwarded.has_body;
  const std::string in_url = take_from_url(forwarded.target);
  const std::string in_cookie = take_from_cookies(forwarded.headers, has_tls);
  request->token = take_from_headers(forwarded.headers);
  request->token_in_url = request->token.empty() && !in_url.empty();
  if (request->token_in_url) request->token = in_url;
  if (request->token.empty() && request->by_host && !is_from_elsewhere(head, authority))
    request->token = in_cookie;
  strip_hop_headers(forwarded.headers);
  for (const char* name : {"host", "expect"}) remove_header(forwarded.headers, name);
  return request;
}

}  // namespace space::api
