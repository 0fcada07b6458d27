#include "front/credentials/placement.h"

#include <algorithm>
#include <array>

#include "common/base64.h"
#include "common/text.h"
#include "front/http/request_checks.h"

namespace space::front {
namespace {

using gateway::Mismatch;

constexpr std::string_view kBasic = "Basic ";

// The "user:password" inside a header's value, or nothing.
std::string basic_pair(std::string_view value) {
  if (!same_text(value.substr(0, kBasic.size()), kBasic)) return {};
  return base64_decode(trim(value.substr(kBasic.size()))).value_or("");
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// Only the first, so that a head full of placeholders cannot grow by orders of magnitude.
void replace_first(std::string& text, std::string_view from, std::string_view to) {
  text.replace(text.find(from), from.size(), to);
}

bool is_override(const CredentialRule& rule, const Header& header) {
  constexpr std::array kOverrides = {"x-http-method-override", "x-http-method", "x-method-override"};
  std::string name = header.name;
  std::ranges::replace(name, '_', '-');
  return std::ranges::any_of(kOverrides, [&](const char* known) { return same_text(name, known); }) &&
         std::ranges::find(rule.methods, header.value) == rule.methods.end();
}

bool overrides_method(const CredentialRule& rule, const Request& request) {
  return std::ranges::any_of(request.headers,
                             [&](const Header& header) { return is_override(rule, header); });
}

bool is_in_headers(std::string_view placeholder, const Headers& headers) {
  return std::ranges::any_of(headers, [&](const Header& header) {
    return contains(header.value, placeholder) || contains(basic_pair(header.value), placeholder);
  });
}

// Where the placeholder starts in a target of origin form, if it is all of the first parameter of that name.
std::size_t find_in_query(const gateway::CredentialOffer& offer, std::string_view target) {
  const std::size_t mark = target.find('?');
  if (mark == std::string_view::npos) return mark;
  for (const std::string_view parameter : split(target.substr(mark + 1), '&')) {
    if (parameter.substr(0, parameter.find('=')) != offer.rule.query) continue;
    if (parameter != cat(offer.rule.query, '=', offer.placeholder)) break;
    return static_cast<std::size_t>(parameter.data() - target.data()) + offer.rule.query.size() + 1;
  }
  return std::string_view::npos;
}

// Likewise for either place. Another key may have been put into the target since the rule was matched.
std::size_t find_in_target(const gateway::CredentialOffer& offer, std::string_view target) {
  if (!offer.rule.key_is_in_path()) return find_in_query(offer, target);
  return covers_path(offer.rule, target.substr(0, target.find('?'))) ? offer.rule.path.find("{}")
                                                                     : std::string_view::npos;
}

Mismatch mismatch(const gateway::CredentialOffer& offer, const Request& request, std::string_view path) {
  const CredentialRule& rule = offer.rule;
  if (!rule.env.empty() && !contains(request.target, offer.placeholder) &&
      !is_in_headers(offer.placeholder, request.headers))
    return Mismatch::none;
  if (!covers_path(rule, path)) return rule.env.empty() ? Mismatch::none : Mismatch::path;
  const bool has_method = std::ranges::count(rule.methods, request.method) != 0;
  return has_method && !overrides_method(rule, request) ? Mismatch::place : Mismatch::method;
}

}  // namespace

bool wants_credential(const gateway::CredentialOffer& offer, const Request& request) {
  if (overrides_method(offer.rule, request)) return false;
  if (!offer.rule.header.empty()) return true;
  if (offer.placeholder.empty()) return false;
  if (!offer.rule.key_is_in_target()) return is_in_headers(offer.placeholder, request.headers);
  return find_in_target(offer, origin_form(request.target)) != std::string_view::npos;
}

std::string wire_form(const CredentialRule& rule, std::string_view value) {
  if (!rule.key_is_in_target()) return std::string(value);
  // In a path, keys such as "123:abc" and "T1/B2/x" are written as they are.
  return rule.key_is_in_path() ? url_encode(value, "-._~/:@!$&'()*+,;=") : url_encode(value);
}

bool apply_credential(const gateway::CredentialOffer& offer, std::string_view value, Request& request) {
  if (std::ranges::any_of(value, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; }))
    return false;
  if (offer.rule.key_is_in_target()) {
    request.target = origin_form(request.target);
    const std::size_t at = find_in_target(offer, request.target);
    if (at != std::string_view::npos) request.target.replace(at, offer.placeholder.size(), value);
    return true;
  }
  Headers& headers = request.headers;
  if (!offer.rule.header.empty()) {
    remove_header(headers, offer.rule.header);
    headers.push_back({offer.rule.header, format_credential(offer.rule, value), true});
    return true;
  }
  for (Header& header : headers) {
    if (contains(header.value, offer.placeholder)) {
      replace_first(header.value, offer.placeholder, value);
      header.sensitive = true;
    } else if (std::string pair = basic_pair(header.value); contains(pair, offer.placeholder)) {
      replace_first(pair, offer.placeholder, value);
      header.value = cat(kBasic, base64_encode(pair));
      header.sensitive = true;
    }
  }
  return true;
}

gateway::Withheld find_withheld(const std::vector<gateway::CredentialOffer>& offers,
                                const std::vector<const CredentialRule*>& given, const Request& request) {
  const std::string path = origin_form(request.target.substr(0, request.target.find('?')));
  gateway::Withheld closest;
  for (const gateway::CredentialOffer& offer : offers) {
    const auto stands_in = [&](const CredentialRule* rule) {
      return rule->env == offer.rule.env && same_text(rule->header, offer.rule.header);
    };
    if (std::ranges::any_of(given, stands_in)) continue;
    const Mismatch why = mismatch(offer, request, path);
    if (why != Mismatch::none && (closest.why == Mismatch::none || closest.why == Mismatch::path))
      closest = {why, offer.key};
  }
  return closest;
}

}  // namespace space::front
