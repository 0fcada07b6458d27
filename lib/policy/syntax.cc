#include "policy/syntax.h"

#include <algorithm>

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"

namespace space {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kMaxSecretNameBytes = 64;

[[noreturn]] void refuse(std::string_view text, std::string_view cause, std::string_view remedy = {}) {
  throw Error(Exit::usage, {}, cat('"', text, "\" ", cause), remedy);
}

bool is_word(std::string_view text, std::string_view punctuation) {
  return !text.empty() && text.find_first_not_of(cat(kLetters, kDigits, punctuation)) == std::string::npos;
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; });
}

// Takes "scheme://" off `rest`, and a URL's lone final slash.
void take_scheme(std::string_view& rest, PolicyEntry& entry) {
  if (const std::size_t end = rest.find("://"); end != std::string_view::npos) {
    const std::string scheme = lower_case(rest.substr(0, end));
    if (scheme == "tcp" || scheme == "udp") {
      entry.transport = scheme == "tcp" ? Transport::tcp : Transport::udp;
    } else if (scheme == "https" || scheme == "wss") {
      entry.port = 443;
    } else if (scheme == "http" || scheme == "ws") {
      entry.port = 80;
    } else {
      refuse(scheme + "://", "is not a known scheme", "for protocols other than HTTP, write tcp://HOST:PORT");
    }
    rest.remove_prefix(end + 3);
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);
}

// Takes ":port" off `rest`, and the brackets that an IPv6 address then needs.
void take_port(std::string_view& rest, PolicyEntry& entry) {
  const std::size_t colon = rest.rfind(':');
  const bool has_port =
      rest.starts_with('[') ? rest.find("]:") != std::string_view::npos : std::ranges::count(rest, ':') == 1;
  if (has_port) {
    entry.port = parse_port(rest.substr(colon + 1));
    rest = rest.substr(0, colon);
  }
  if (rest.starts_with('[') && rest.ends_with(']')) rest = rest.substr(1, rest.size() - 2);
}

std::string parse_pattern(std::string_view host, std::string_view whole) {
  const bool wild = host.starts_with("*.");
  if (const auto name = canonical_host(wild ? host.substr(2) : host)) return wild ? "*." + *name : *name;
  if (host == "*")
    refuse(whole, "is not a pattern",
           "to allow everything, use --allow-all, or set \"default\" to \"allow\"");
  if (host.starts_with('.')) refuse(whole, "starts with a dot", cat("for names below it, write *", host));
  if (host.find('*') != std::string_view::npos) refuse(whole, "has a * that is not its whole first label");
  if (!is_ascii(host)) refuse(whole, "is not ASCII", "write an international name in its xn-- form");
  refuse(whole, "is not a host name, an address or a network");
}

bool has_path(std::string_view rest) {
  const std::size_t slash = rest.find('/');
  if (slash == std::string_view::npos) return false;
  const std::string_view before = rest.substr(0, slash);
  return !IpAddress::parse(before.starts_with('[') ? before.substr(1) : before);
}

// In 10.0.0.1/8 the writer may well have meant one host.
void warn_if_widened(std::string_view text, const IpNetwork& network, const UserInput& input) {
  std::string_view base = text.substr(0, text.rfind('/'));
  base.remove_prefix(base.find_last_of("/[") + 1);
  const auto address = IpAddress::parse(base);
  if (input.warn && address && !network.text().starts_with(address->text() + '/') &&
      network.text() != address->text())
    input.warn(cat('"', text, "\" means all of ", network.text(), " (for the one address, write ",
                   address->text(), ')'));
}

}  // namespace

std::string PolicyEntry::text() const {
  std::string host = network ? network->text() : pattern;
  if (port && network && !network->is_v4()) host = cat('[', host, ']');
  const std::string_view scheme = !transport ? "" : *transport == Transport::tcp ? "tcp://" : "udp://";
  return cat(scheme, host, port ? cat(':', *port) : "");
}

PolicyEntry parse_entry(std::string_view text) {
  text = trim(text);
  std::string_view rest = text;
  PolicyEntry entry;
  // Not quoted, because what stands before the @ may be a password.
  if (rest.find('@') != std::string_view::npos) throw Error(Exit::usage, {}, "a host cannot have a user@");
  take_scheme(rest, entry);
  if (has_path(rest)) {
    refuse(text, "has a path", cat("only a host can go here: ", rest.substr(0, rest.find('/'))));
  }
  take_port(rest, entry);
  entry.network = IpNetwork::parse(rest);
  if (entry.network) return entry;
  entry.pattern = parse_pattern(rest, text);
  if (entry.transport == Transport::udp) refuse(text, "is a name, but UDP needs an address rule");
  if (entry.transport && !entry.port) refuse(text, "needs a port", cat("as in ", text, ":22"));
  return entry;
}

std::vector<PolicyEntry> parse_entries(std::string_view text, const UserInput& input) {
  text = trim(text);
  if (text.starts_with('@') && input.preset) return input.preset(text.substr(1));
  PolicyEntry entry = parse_entry(text);
  if (entry.network) warn_if_widened(text, *entry.network, input);
  return {std::move(entry)};
}

PolicyEntry parse_exact_host(std::string_view text) {
  PolicyEntry entry = parse_entry(text);
  if (entry.network || entry.transport || entry.pattern.starts_with('*')) {
    refuse(text, "is not one exact host name");
  }
  return entry;
}

IpNetwork parse_network(std::string_view text, const UserInput& input) {
  const auto network = IpNetwork::parse(trim(text));
  if (!network) refuse(text, "is not a network", "write one as 10.20.0.0/16");
  warn_if_widened(trim(text), *network, input);
  return *network;
}

std::uint16_t parse_port(std::string_view text) {
  const auto number = parse_number(text);
  if (!number || *number == 0 || *number > UINT16_MAX) refuse(text, "is not a port from 1 to 65535");
  return static_cast<std::uint16_t>(*number);
}

std::string parse_path_prefix(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('/')) refuse(text, "does not start with /");
  if (text.find('*') != std::string_view::npos) refuse(text, "has a *", "a prefix covers all below it");
  std::string plain(text);
  if (const std::size_t slot = plain.find("{}"); slot != std::string::npos) plain.erase(slot, 2);
  if (plain.find("{}") != std::string::npos) refuse(text, "has {} more than once");
  if (!is_word(plain, "/-._~%!$&'()+,;=:@"))
    refuse(text, "is not a path", "percent-encode it, with no query");
  if (has_dot_segment(text)) refuse(text, "has a dot segment");
  while (text.size() > 1 && text.ends_with('/')) text.remove_suffix(1);
  return std::string(text);
}

std::int64_t parse_expiry(std::string_view text, std::int64_t now_unix_seconds) {
  text = trim(text);
  if (const auto time = parse_time_ms(std::string(text))) return *time / 1000;
  // A bare number could be a Unix time as well as seconds.
  if (text.find_first_of("-:/") != std::string_view::npos || parse_number(text)) {
    refuse(text, "is not a time with its zone, nor a duration", "write 2030-01-31T12:00:00Z, or 15m");
  }
  return now_unix_seconds + std::chrono::ceil<std::chrono::seconds>(parse_duration(text, {})).count();
}

bool is_variable_name(std::string_view text) {
  return is_word(text, "_") && kDigits.find(text.front()) == std::string_view::npos;
}

bool is_http_token(std::string_view text) { return is_word(text, "!#$%&'*+-.^_`|~"); }

bool is_parameter_name(std::string_view text) { return is_word(text, "-._~%$[]"); }

bool is_secret_name(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  return parts.size() <= 2 && std::ranges::all_of(parts, [](std::string_view part) {
           return is_word(part, "._-") && is_word(part.substr(0, 1), "") &&
                  part.size() <= kMaxSecretNameBytes;
         });
}

}  // namespace space
