#include "front/http/stripped_headers.h"

#include <algorithm>
#include <array>

namespace space::front {
namespace {

struct RoutingHeader {
  std::string_view name;  // a final '*' stands for any rest
  bool stripped = true;
};

// The first match wins. docs/gateway.md has the same table.
constexpr auto kRoutingHeaders = std::to_array<RoutingHeader>({
    {"fastly-key", false},  // the credential of Fastly's own API
    {"fastly-*"},
    {"forwarded"},
    {"host"},  // written again from the name that was checked
    {"x-envoy-original-*"},
    {"x-forwarded-host"},
    {"x-forwarded-path"},
    {"x-forwarded-port"},
    {"x-forwarded-prefix"},
    {"x-forwarded-server"},
    {"x-forwarded-uri"},
    {"x-forwarded-url"},
    {"x-host"},
    {"x-http-host-override"},
    {"x-original-host"},
    {"x-original-uri"},
    {"x-original-url"},
    {"x-real-host"},
    {"x-rewrite-url"},
});

// CGI and its heirs read X_Forwarded_Host as X-Forwarded-Host.
char folded(char c) {
  if (c == '_') return '-';
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

bool matches(std::string_view pattern, std::string_view name) {
  if (pattern.ends_with('*')) {
    pattern.remove_suffix(1);
    name = name.substr(0, pattern.size());
  }
  return std::ranges::equal(pattern, name, {}, {}, folded);
}

}  // namespace

void strip_routing_headers(Headers& headers) {
  std::erase_if(headers, [](const Header& header) {
    const auto* entry = std::ranges::find_if(kRoutingHeaders,
                                             [&](const auto& row) { return matches(row.name, header.name); });
    return entry != kRoutingHeaders.end() && entry->stripped;
  });
}

}  // namespace space::front
