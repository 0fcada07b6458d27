// The egress policy: its typed form, its text, and the decisions taken from it.
//
// Everything here is pure: no system call, no clock, no state. The monitor acts on it, and
// `space policy check` prints it. space-policy(5) is the user's description.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "policy/address.h"

namespace space {

// ---- Names -------------------------------------------------------------------------------------

// A DNS name in lower case without its trailing dot. Nothing for other text, addresses included.
std::optional<std::string> canonical_host(std::string_view text);

// "example.org" for "_imap._tcp.example.org" or "_dmarc.example.org", and any other name as it is.
std::string_view without_service(std::string_view name);

// `pattern` is a canonical name or "*." and one; `name` is canonical.
bool host_matches(std::string_view pattern, std::string_view name);

// ---- The policy --------------------------------------------------------------------------------

enum class Transport { tcp, udp };

// One entry of "allow", "deny" or "no_intercept". It has a pattern or a network, never both.
struct PolicyEntry {
  std::string pattern;
  std::optional<IpNetwork> network;
  std::optional<std::uint16_t> port;
  std::optional<Transport> transport;  // from tcp:// or udp://

  std::string text() const;
  bool operator==(const PolicyEntry&) const = default;
};

struct CredentialRule {
  std::string secret;  // a stored secret's name, or "env:VAR" for a value given by --secret
  std::string host;
  std::uint16_t port = 443;
  std::string path = "/";  // with `env`, a "{}" in it is the one place for the placeholder
  std::vector<std::string> methods = {"GET", "HEAD", "POST"};
  std::string header;         // header style; empty when `env` is set
  std::string format = "{}";  // of the header's value; holds "{}" exactly once
  std::string env;            // placeholder style; empty when `header` is set
  std::string query;          // with `env`: the one query parameter that may hold the placeholder
  std::optional<std::uint64_t> max_uses;
  std::optional<std::int64_t> expires_unix_seconds;

  bool key_is_in_path() const { return path.find("{}") != std::string::npos; }
  bool key_is_in_target() const { return key_is_in_path() || !query.empty(); }
  bool operator==(const CredentialRule&) const = default;
};

struct Policy {
  bool allow_by_default = false;
  std::vector<PolicyEntry> allow;
  std::vector<PolicyEntry> deny;
  std::vector<IpNetwork> private_networks;
  std::vector<PolicyEntry> no_intercept;
  std::vector<CredentialRule> credentials;
  bool explains = true;  // a refusal, in an answer of HTTP; otherwise the connection is cut

  bool operator==(const Policy&) const = default;
};

// For text that a user has just written. What is stored holds no preset, and deserves no warning.
struct UserInput {
  std::function<std::vector<PolicyEntry>(std::string_view name)> preset;  // the entries behind "@name"
  std::function<void(std::string_view message)> warn;
};

// Throws Error (bad input) that names `source`, the line or field, and the cause.
// An "expires" that is a duration counts from `now_unix_seconds`.
Policy parse_policy(std::string_view text, std::string_view source = "policy",
                    std::int64_t now_unix_seconds = 0, const UserInput& input = {});

// Indented JSON that parse_policy reads back as the same policy.
std::string format_policy(const Policy& policy);

// ---- Connections -------------------------------------------------------------------------------

// Where the guest is going, and what is known about it.
struct Flow {
  Transport transport = Transport::tcp;
  IpAddress address;
  std::uint16_t port = 0;
  // Canonical SNI or Host. Empty for opaque traffic, and for a Host that is an address.
  std::string name;
  // The evidence: every name for which the gateway's own resolver gave `address`.
  std::vector<std::string> resolved_names;
  // Whether `address` is one of the host's own.
  bool is_host_address = false;
};

struct Decision {
  bool allowed = false;
  std::string rule;        // "guardrail", "deny[0] ads.example.net", "allow[1] …", "private", "default"
  std::string reason;      // for the guest and the audit log; empty when allowed
  bool intercept = false;  // if the flow is TLS, terminate it and decide each request

  bool operator==(const Decision&) const = default;
};

Decision decide(const Policy& policy, const Flow& flow);

// Whether a query for this canonical name may leave the host.
Decision decide_lookup(const Policy& policy, std::string_view name);
// The same for SRV and TXT records, where a rule for a name also covers the services below it.
Decision decide_service_lookup(const Policy& policy, std::string_view name);

// ---- Credentials -------------------------------------------------------------------------------

// A request on an intercepted connection whose origin has been verified as `host`.
struct CredentialRequest {
  std::string_view host;  // canonical
  std::uint16_t port = 443;
  std::string_view method;
  std::string_view path;  // as sent; a query is ignored
};

struct CredentialMatch {
  // Indexes into Policy::credentials: the first rule for each header, and for each variable and place.
  std::vector<std::size_t> rules;
  // Not empty: refuse the request, because an origin could read its path as leaving a prefix.
  std::string refusal;
};

// `max_uses` and `expires` need state and a clock, so they are left to the monitor.
CredentialMatch match_credentials(const Policy& policy, const CredentialRequest& request);

// Whether some origin could find a "." or ".." segment in the path: through percent-encoding
// (repeated, or overlong UTF-8), backslashes or ";" parameters.
bool has_dot_segment(std::string_view path);

// What the guest has in place of a value. It is no secret, and it depends on nothing but the variable's name,
// so a process that holds one can be forked, exported or made a template.
std::string placeholder_for(std::string_view variable);

// Whether the path, which has no query, lies under the rule's prefix.
bool covers_path(const CredentialRule& rule, std::string_view path);

// The header's value: the rule's format with `value` in it.
std::string format_credential(const CredentialRule& rule, std::string_view value);

}  // namespace space
