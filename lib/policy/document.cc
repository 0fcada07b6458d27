// A policy as JSON, read strictly: a misspelt key must not silently widen what a guest can do.
#include <algorithm>
#include <cctype>

#include "common/error.h"
#include "common/json.h"
#include "common/text.h"
#include "common/units.h"
#include "policy/policy.h"
#include "policy/syntax.h"

namespace space {
namespace {

// Each may put a variable into the sandbox's record.
constexpr std::size_t kMaxRules = 1024;
// The rules for a host travel to the gateway's front in one message of bounded size.
constexpr std::size_t kMaxRulesPerHost = 32;
constexpr std::size_t kMaxMethods = 16;
constexpr std::size_t kMaxMethodBytes = 32;
constexpr std::size_t kMaxWordBytes = 128;
constexpr std::size_t kMaxPathBytes = 512;

void limit_size(const Json& field, std::size_t most) {
  if (field.is_string() && field.string().size() > most) field.reject(cat("is longer than ", most, " bytes"));
}

// Applies one of the parsers of syntax.h, and names the field if it fails.
template <typename Parser>
auto read_text(const Json& field, Parser parse) {
  if (field.is_null()) field.reject("is missing");
  const std::string text = field.string();
  try {
    return parse(text);
  } catch (const Error& error) {
    throw Error(Exit::usage, field.place(), error);
  }
}

std::string read_word(const Json& field, bool (*is_valid)(std::string_view), std::string_view what) {
  std::string word = read_text(field, [](std::string_view text) { return std::string(trim(text)); });
  if (!is_valid(word)) field.reject(cat("is not ", what));
  return word;
}

bool read_default(const Json& field) {
  const std::string word = lower_case(trim(field.string_or("deny")));
  if (word != "allow" && word != "deny") field.reject(R"(expected "allow" or "deny")");
  return word == "allow";
}

// Whoever denies https://x means x, and not its one port.
std::vector<PolicyEntry> parse_denials(std::string_view text, const UserInput& input) {
  const std::size_t scheme_end = text.find("://");
  const bool is_url = scheme_end != std::string_view::npos && !parse_entry(text).transport;
  return parse_entries(is_url ? text.substr(scheme_end + 3) : text, input);
}

PolicyEntry parse_exemption(std::string_view text) {
  PolicyEntry entry = parse_entry(text);
  if (entry.network || entry.transport) throw Error(Exit::usage, {}, "expected a host name or a pattern");
  return entry;
}

template <typename Parser>
auto read_list(const Json& field, Parser parse) {
  std::vector<decltype(parse(""))> list;
  for (const Json& item : field.items()) list.push_back(read_text(item, parse));
  return list;
}

template <typename Parser>
std::vector<PolicyEntry> read_entries(const Json& field, Parser parse, const UserInput& input) {
  std::vector<PolicyEntry> entries;
  for (const auto& some : read_list(field, [&](std::string_view text) { return parse(text, input); }))
    entries.insert(entries.end(), some.begin(), some.end());
  return entries;
}

bool is_secret_reference(std::string_view text) {
  return text.starts_with(kPassedSecretPrefix) ? is_variable_name(text.substr(kPassedSecretPrefix.size()))
                                               : is_secret_name(text);
}

void read_scope(const Json& object, CredentialRule& rule) {
  const PolicyEntry host = read_text(object["host"], parse_exact_host);
  rule.host = host.pattern;
  rule.port = host.port.value_or(rule.port);
  if (const Json port = object["port"]; !port.is_null()) {
    if (port.integer() < 1 || port.integer() > UINT16_MAX) port.reject("expected a port from 1 to 65535");
    if (host.port && *host.port != port.integer()) port.reject("differs from the port in \"host\"");
    rule.port = static_cast<std::uint16_t>(port.integer());
  }
  if (rule.port == 80) object.reject("port 80 is plain HTTP, and a credential goes over TLS only");
  if (object.has("path")) rule.path = read_text(object["path"], parse_path_prefix);
  if (!object.has("methods")) return;
  rule.methods.clear();
  for (const Json& item : object["methods"].items()) {
    std::string method = read_word(item, is_http_token, "an HTTP method");
    limit_size(item, kMaxMethodBytes);
    if (method == "*") item.reject("methods cannot be a pattern", "list them");
    std::ranges::transform(method, method.begin(), [](char c) { return static_cast<char>(std::toupper(c)); });
    rule.methods.push_back(std::move(method));
  }
  if (rule.methods.size() > kMaxMethods) object["methods"].reject(cat("has more than ", kMaxMethods));
  if (rule.methods.empty()) object["methods"].reject("is empty", "leave it out for GET, HEAD and POST");
}

void read_header(const Json& object, CredentialRule& rule) {
  static const std::vector<std::string> reserved = {"host",       "content-length", "transfer-encoding",
                                                    "connection", "upgrade",        "te",
                                                    "trailer",    "expect",         "keep-alive"};
  rule.header = read_word(object["header"], is_http_token, "a header's name");
  if (std::ranges::find(reserved, lower_case(rule.header)) != reserved.end()) {
    object["header"].reject("routes or frames the request, so it cannot carry a credential");
  }
  rule.format = trim(object["format"].string_or(rule.format));
  const std::size_t slot = rule.format.find("{}");
  if (slot == std::string::npos || slot != rule.format.rfind("{}")) {
    object["format"].reject("needs {} exactly once, where the value goes");
  }
  if (!std::ranges::all_of(rule.format, [](char c) { return c >= ' ' && c <= '~'; })) {
    object["format"].reject("has a control character or one outside ASCII, such as a no-break space");
  }
}

void read_style(const Json& object, CredentialRule& rule) {
  if (object.has("header") == object.has("env")) object.reject(R"(needs either "header" or "env")");
  if (object.has("query")) rule.query = read_word(object["query"], is_parameter_name, "a parameter's name");
  if (rule.key_is_in_path() && !rule.query.empty()) object.reject(R"(has both "query" and a {} in "path")");
  if (rule.key_is_in_target() && object.has("header"))
    object.reject(R"(a key in the path or the query goes with "env", not with "header")");
  if (object.has("header")) return read_header(object, rule);
  if (object.has("format")) object["format"].reject(R"(goes with "header", not with "env")");
  rule.env = read_word(object["env"], is_variable_name, "a variable's name");
}

CredentialRule read_credential(const Json& object, std::int64_t now_unix_seconds) {
  object.refuse_unknown_keys({"secret", "host", "port", "path", "methods", "header", "format", "env", "query",
                              "max_uses", "expires"});
  // A template's unset variable must not quietly lift a limit.
  for (const auto& [key, value] : object.members()) {
    if (value.is_null()) value.reject("is null", "give it a value, or leave it out");
  }
  for (const char* key : {"secret", "header", "format", "env", "query"})
    limit_size(object[key], kMaxWordBytes);
  limit_size(object["path"], kMaxPathBytes);
  CredentialRule rule;
  rule.secret = read_word(object["secret"], is_secret_reference, "the name of a secret");
  read_scope(object, rule);
  read_style(object, rule);
  if (object.has("max_uses")) rule.max_uses = object["max_uses"].natural();
  if (object.has("expires")) {
    rule.expires_unix_seconds = read_text(
        object["expires"], [&](std::string_view text) { return parse_expiry(text, now_unix_seconds); });
  }
  return rule;
}

template <typename Entry>
Json write_list(const std::vector<Entry>& list) {
  Json array = Json::array();
  for (const Entry& entry : list) array.push(entry.text());
  return array;
}

Json write_credential(const CredentialRule& rule) {
  Json object = Json::object({{"secret", rule.secret},
                              {"host", rule.host},
                              {"port", rule.port},
                              {"path", rule.path},
                              {"methods", rule.methods}});
  if (rule.env.empty()) {
    object.set("header", rule.header).set("format", rule.format);
  } else {
    object.set("env", rule.env);
  }
  if (!rule.query.empty()) object.set("query", rule.query);
  if (rule.max_uses) object.set("max_uses", *rule.max_uses);
  if (rule.expires_unix_seconds) object.set("expires", format_time(*rule.expires_unix_seconds));
  return object;
}

}  // namespace

Policy parse_policy(std::string_view text, std::string_view source, std::int64_t now_unix_seconds,
                    const UserInput& input) {
  if (trim(without_bom(text)).empty()) throw Error(Exit::usage, source, "is empty", "{} denies everything");
  const Json document = Json::parse(text, source);
  if (document.is_object() && document.has("v")) document.version(1);
  document.refuse_unknown_keys(
      {"v", "default", "allow", "deny", "private", "no_intercept", "credentials", "explain"});
  Policy policy{.allow_by_default = read_default(document["default"]),
                .allow = read_entries(document["allow"], parse_entries, input),
                .deny = read_entries(document["deny"], parse_denials, input),
                .private_networks = read_list(
                    document["private"], [&](std::string_view item) { return parse_network(item, input); }),
                .no_intercept = read_list(document["no_intercept"], parse_exemption),
                .explains = document["explain"].boolean_or(true)};
  std::map<std::string, std::size_t> rules_per_host;
  for (const Json& item : document["credentials"].items()) {
    if (policy.credentials.size() == kMaxRules) {
      item.reject(cat("a policy can have ", kMaxRules, " credential rules at most"));
    }
    const CredentialRule& rule = policy.credentials.emplace_back(read_credential(item, now_unix_seconds));
    if (++rules_per_host[rule.host] > kMaxRulesPerHost) {
      item.reject(cat("a host can have ", kMaxRulesPerHost, " credential rules at most"));
    }
  }
  return policy;
}

std::string format_policy(const Policy& policy) {
  Json credentials = Json::array();
  for (const CredentialRule& rule : policy.credentials) credentials.push(write_credential(rule));
  Json json = Json::object({{"v", 1},
                            {"default", policy.allow_by_default ? "allow" : "deny"},
                            {"allow", write_list(policy.allow)},
                            {"deny", write_list(policy.deny)},
                            {"private", write_list(policy.private_networks)},
                            {"no_intercept", write_list(policy.no_intercept)},
                            {"credentials", credentials}});
  // Left out otherwise, since a gateway of an earlier release may still be reading this.
  if (!policy.explains) json.set("explain", false);
  return json.dump_pretty();
}

}  // namespace space
