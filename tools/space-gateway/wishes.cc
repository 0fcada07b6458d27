#include "space-gateway/wishes.h"

#include <algorithm>
#include <cstring>

#include "common/error.h"
#include "common/file.h"
#include "egress/configure.h"
#include "egress/secret_file.h"
#include "net/steering.h"
#include "policy/syntax.h"

namespace space {
namespace {

template <typename Parser>
auto parse_each(std::string_view flag, const std::vector<std::string>& arguments, Parser parse) {
  std::vector<decltype(parse(""))> values;
  try {
    for (const std::string& argument : arguments) values.push_back(parse(argument));
  } catch (const Error& error) {
    throw Error(Exit::usage, flag, error.what());
  }
  return values;
}

template <typename Item>
void add_missing(std::vector<Item>& list, const Item& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

std::uint16_t parse_host_port(std::string_view text) {
  const std::uint16_t port = parse_port(text);
  if (port == kDnsPort) throw Error(Exit::usage, {}, "port 53 is the gateway's own resolver");
  return port;
}

// No error here quotes the argument: a common mistake is to write $VAR, which puts the value in it.
CredentialRule parse_secret_rule(std::string_view text) {
  const std::size_t at = text.find('@');
  const std::string variable(text.substr(0, at));
  if (at == std::string_view::npos || !is_variable_name(variable)) {
    throw Error(Exit::usage, {},
                "expected VAR@HOST[/PATH], where VAR is the name of a variable, without a $");
  }
  const std::string_view target = text.substr(at + 1);
  const std::size_t scheme_end = target.find("://");
  const std::size_t slash = target.find('/', scheme_end == std::string_view::npos ? 0 : scheme_end + 3);
  const PolicyEntry host = parse_exact_host(target.substr(0, slash));
  if (host.port == 80)
    throw Error(Exit::usage, {}, "port 80 is plain HTTP, and a credential goes over TLS only");
  return {.secret = cat(kPassedSecretPrefix, variable),
          .host = host.pattern,
          .port = host.port.value_or(443),
          .path = slash == std::string_view::npos ? "/" : parse_path_prefix(target.substr(slash)),
          .env = variable};
}

PassedSecret parse_passed_secret(std::string_view text) {
  CredentialRule rule = parse_secret_rule(text);
  const char* value = std::getenv(rule.env.c_str());
  if (value == nullptr) {
    throw Error(Exit::usage, {}, cat("the variable ", rule.env, " is not set"),
                cat("export it, and under sudo use sudo --preserve-env=", rule.env));
  }
  Secret clean = clean_value(Secret(value), rule.env);
  return {std::move(rule), std::move(clean)};
}

// unsetenv alone would leave the bytes where /proc/PID/environ shows them.
void erase_variable(const std::string& name) {
  char* value = std::getenv(name.c_str());
  if (value != nullptr) explicit_bzero(value, std::strlen(value));
  unsetenv(name.c_str());
}

bool has_same_scope(const CredentialRule& a, const CredentialRule& b) {
  return a.secret == b.secret && a.host == b.host && a.port == b.port && a.path == b.path;
}

std::string flag_for(const CredentialRule& rule, std::string_view variable) {
  return cat("--secret ", variable, '@', rule.host, rule.port == 443 ? "" : cat(':', rule.port),
             rule.path == "/" ? "" : rule.path);
}

void check_replacement(const GatewayFiles& files, const Policy& policy, const PassedSecret& secret,
                       const std::vector<PassedSecret>& given) {
  const auto old = read_secret_file(files.secret(secret.rule.secret));
  if (!old || old->body.reveal() == secret.value.reveal()) return;
  std::vector<std::string> missing;
  for (const CredentialRule& rule : policy.credentials) {
    const auto names_it = [&](const PassedSecret& one) { return has_same_scope(one.rule, rule); };
    if (rule.secret == secret.rule.secret && old->may_go_to(rule.host) &&
        std::ranges::none_of(given, names_it)) {
      add_missing(missing, flag_for(rule, secret.rule.env));
    }
  }
  if (missing.empty()) return;
  throw Error(Exit::conflict, {}, cat(secret.rule.env, " already has another value, for other destinations"),
              cat("use another variable, or replace it there too with ", join(missing, " ")));
}

void store_secret(const GatewayFiles& files, const PassedSecret& secret) {
  std::optional<SecretFile> file = read_secret_file(files.secret(secret.rule.secret));
  if (!file || file->body.reveal() != secret.value.reveal()) {
    file = SecretFile{.body = Secret(secret.value.reveal())};
  }
  if (file->may_go_to(secret.rule.host)) return;
  file->hosts.push_back(secret.rule.host);
  file->updated_at = unix_time();
  // The present file may be a parent's, a sibling's or a child's too.
  if (files.has_relatives()) files.detach_secret(secret.rule.env);
  write_secret_file(files.secret(secret.rule.secret), *file);
}

}  // namespace

void Flags::add_to(CommandLine& command_line) {
  command_line.option("--policy", "FILE", policy, "the policy, in place of the sandbox's present one");
  command_line.option("--allow", "DEST", allow, "allow a name, *.pattern, tcp://name:port or network");
  command_line.option("--private", "CIDR", private_networks,
                      "let allowed names resolve into this private network");
  command_line.option("--host-port", "PORT", host_ports,
                      "show this loopback port of the host as host.space.internal:PORT");
  command_line.option("--secret", "VAR@HOST[/PATH]", secrets,
                      "let the guest use your $VAR at HOST without seeing it");
}

Wishes Wishes::from(const Flags& flags) {
  if (flags.policy == "-")
    throw Error(Exit::usage, "--policy", "stdin carries descriptors here", "give a file");
  Wishes wishes{.policy = flags.policy ? std::optional(read_policy_file(*flags.policy)) : std::nullopt,
                .allow = parse_each("--allow", flags.allow, parse_entry),
                .private_networks = parse_each("--private", flags.private_networks, parse_network),
                .host_ports = parse_each("--host-port", flags.host_ports, parse_host_port),
                .secrets = parse_each("--secret", flags.secrets, parse_passed_secret)};
  for (const PassedSecret& secret : wishes.secrets) erase_variable(secret.rule.env);
  return wishes;
}

Policy Wishes::applied_to(const GatewayFiles& files) const {
  Policy result = policy ? *policy : load_policy(files);
  for (const PolicyEntry& entry : allow) add_missing(result.allow, entry);
  for (const IpNetwork& network : private_networks) add_missing(result.private_networks, network);
  for (const PassedSecret& secret : secrets) {
    const CredentialRule& rule = secret.rule;
    // Supplying a value again must not widen a rule that has since been narrowed.
    const auto has_its_scope = [&](const CredentialRule& other) { return has_same_scope(other, rule); };
    if (std::ranges::none_of(result.credentials, has_its_scope)) result.credentials.push_back(rule);
    add_missing(result.allow,
                {.pattern = rule.host, .port = rule.port == 443 ? std::nullopt : std::optional(rule.port)});
  }
  // The flags are held to the same limits as a file.
  return secrets.empty() ? result : parse_policy(format_policy(result), "--secret");
}

void Wishes::store_secrets(const GatewayFiles& files, const Policy& applied) const {
  for (const PassedSecret& secret : secrets) check_replacement(files, applied, secret, secrets);
  for (const PassedSecret& secret : secrets) store_secret(files, secret);
}

void require_passed_secrets(const GatewayFiles& files, const Policy& policy, const Record& record) {
  std::vector<std::string> variables;
  std::vector<std::string> flags;
  for (const CredentialRule& rule : policy.credentials) {
    if (!rule.secret.starts_with(kPassedSecretPrefix) || exists(files.secret(rule.secret))) continue;
    const std::string variable = rule.secret.substr(kPassedSecretPrefix.size());
    add_missing(variables, variable);
    add_missing(flags, flag_for(rule, variable));
  }
  if (variables.empty()) return;
  const std::string missing = cat("the policy needs the --secret value of ", join(variables, " and "));
  const std::string sudo = cat("sudo --preserve-env=", join(variables, ","));
  if (record.state == State::created && record.parent.empty()) {
    throw Error(Exit::usage, {}, missing, cat("export it and add ", join(flags, " "), ", under ", sudo));
  }
  const bool has_memory = record.state != State::stopped && record.state != State::failed;
  throw Error(Exit::usage, {}, missing + ", which outlasts neither a reboot nor an export",
              cat("export it again and run: ", sudo, has_memory ? " space wake " : " space start ",
                  record.title(), ' ', join(flags, " ")));
}

}  // namespace space
