#include "space-gateway/passed_secrets.h"

#include <algorithm>
#include <cstring>

#include "cli/environment.h"
#include "common/error.h"
#include "common/file.h"
#include "gateway_state/egress_spec.h"
#include "gateway_state/secret_file.h"
#include "policy/secret_flag.h"
#include "policy/syntax.h"

namespace space {
namespace {

template <typename Item>
void add_missing(std::vector<Item>& list, const Item& item) {
  if (std::ranges::find(list, item) == list.end()) list.push_back(item);
}

std::string variable_of(const CredentialRule& rule) { return rule.secret.substr(kPassedSecretPrefix.size()); }

Secret value_of(const std::string& name, const std::vector<PassedSecret>& taken) {
  for (const PassedSecret& secret : taken) {
    if (variable_of(secret.rule) == name) return Secret(secret.value.reveal());
  }
  const char* value = std::getenv(secret_variable(name).c_str());
  if (value != nullptr) return clean_value(Secret(value), name);
  throw Error(Exit::usage, {}, cat("the variable ", name, " is not set"),
              cat("export it, and under sudo use sudo --preserve-env=", name));
}

// unsetenv alone would leave the bytes where /proc/PID/environ shows them.
void erase_variable(const std::string& name) {
  char* value = std::getenv(name.c_str());
  if (value != nullptr) explicit_bzero(value, std::strlen(value));
  unsetenv(name.c_str());
}

// Without its methods, which the policy has already.
std::string flag_for(CredentialRule rule) {
  rule.methods = CredentialRule().methods;
  return "--secret " + shell_word(secret_flag(rule));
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
      add_missing(missing, flag_for(rule));
    }
  }
  if (missing.empty()) return;
  throw Error(Exit::conflict, {},
              cat(variable_of(secret.rule), " already has another value, for other destinations"),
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
  if (files.has_relatives()) files.detach_secret(variable_of(secret.rule));
  write_secret_file(files.secret(secret.rule.secret), *file);
}

}  // namespace

std::vector<PassedSecret> take_secrets(const std::vector<CredentialRule>& rules,
                                       const std::vector<PassedSecret>& taken) {
  std::vector<PassedSecret> secrets;
  try {
    for (const CredentialRule& rule : rules) secrets.push_back({rule, value_of(variable_of(rule), taken)});
  } catch (const Error& error) {
    throw Error(Exit::usage, "--secret", error);
  }
  for (const CredentialRule& rule : rules) erase_variable(secret_variable(variable_of(rule)));
  return secrets;
}

std::vector<CredentialRule> rules_with_values(const Policy& policy,
                                              const std::vector<CredentialRule>& flags) {
  std::vector<CredentialRule> rules;
  std::ranges::copy_if(policy.credentials, std::back_inserter(rules), [&](const CredentialRule& rule) {
    return is_served() && rule.secret.starts_with(kPassedSecretPrefix) &&
           std::ranges::count(flags, rule.secret, &CredentialRule::secret) == 0 &&
           std::getenv(secret_variable(variable_of(rule)).c_str()) != nullptr;
  });
  return rules;
}

void store_secrets(const GatewayFiles& files, const Policy& applied,
                   const std::vector<PassedSecret>& secrets) {
  for (const PassedSecret& secret : secrets) check_replacement(files, applied, secret, secrets);
  for (const PassedSecret& secret : secrets) store_secret(files, secret);
}

void require_passed_secrets(const GatewayFiles& files, const Policy& policy, const Record& record) {
  std::vector<std::string> variables;
  std::vector<std::string> flags;
  for (const CredentialRule& rule : policy.credentials) {
    if (!rule.secret.starts_with(kPassedSecretPrefix) || exists(files.secret(rule.secret))) continue;
    add_missing(variables, variable_of(rule));
    add_missing(flags, flag_for(rule));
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
