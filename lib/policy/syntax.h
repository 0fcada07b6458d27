// The small languages inside a policy, which command lines use too.
//
// Each function throws Exit::usage with the cause alone; the caller names the field or the flag.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "policy/policy.h"

namespace space {

// "api.example.com", "*.example.net:8443", "tcp://git.example.com:22", "203.0.113.0/24:5432".
// A URL without a path is read as its host and port.
PolicyEntry parse_entry(std::string_view text);

// One entry, or all those of an "@preset".
std::vector<PolicyEntry> parse_entries(std::string_view text, const UserInput& input);

// One exact host name, with a port if the text gives one.
PolicyEntry parse_exact_host(std::string_view text);

IpNetwork parse_network(std::string_view text, const UserInput& input = {});
std::uint16_t parse_port(std::string_view text);

// Without its final slash, unless it is "/". It may hold "{}" once.
std::string parse_path_prefix(std::string_view text);

// An RFC 3339 time, or a duration that counts from `now_unix_seconds`.
std::int64_t parse_expiry(std::string_view text, std::int64_t now_unix_seconds);

bool is_variable_name(std::string_view text);
bool is_http_token(std::string_view text);
bool is_parameter_name(std::string_view text);
// The name of a stored secret: NAME, or NAMESPACE/NAME.
bool is_secret_name(std::string_view text);

// CredentialRule::secret of a value given by --secret is this and the variable's name.
constexpr std::string_view kPassedSecretPrefix = "env:";

}  // namespace space
