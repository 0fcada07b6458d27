#include "gateway_state/configure.h"

#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "gateway_state/judge.h"
#include "gateway_state/proxy.h"
#include "gateway_state/secret_file.h"
#include "sandbox/sandbox.h"
#include "tenant/allowance.h"

namespace space {
namespace {

// Empty if nothing stands in the rule's way.
std::string obstacle(const GatewayFiles& files, const Policy& policy, const CredentialRule& rule) {
  const auto secret = read_secret_file(files.secret(rule.secret));
  if (!secret) return cat("the secret ", rule.secret, " is not set, so its requests will fail");
  if (!secret->may_go_to(rule.host)) return cat("the secret ", rule.secret, " may not go to ", rule.host);
  if (!decide_lookup(policy, rule.host).allowed) return cat("no rule allows ", rule.host);
  if (rule.expires_unix_seconds.value_or(INT64_MAX) <= unix_time()) return "it has expired";
  for (const PolicyEntry& entry : policy.no_intercept) {
    if (host_matches(entry.pattern, rule.host) && entry.port.value_or(rule.port) == rule.port) {
      return cat(rule.host, " is under no_intercept, so it gets no credential");
    }
  }
  return {};
}

}  // namespace

GatewayFiles files_of(const Root& root, const Record& record) { return {root, record.id, record.family}; }

GatewayFiles files_of(const Root& root, std::string_view name_or_id) {
  const std::optional<Record> record = read_record(root, resolve_sandbox(root, name_or_id));
  if (!record) throw Error(Exit::not_found, name_or_id, "no such sandbox");
  return files_of(root, *record);
}

void check_settings(const LocalSettings& settings, const Policy& policy) {
  // A sandbox with no egress must not fail on a proxy that it would never use.
  if (!has_egress(policy)) return;
  Proxy::parse(settings.proxy);
  settings.check_trust_file();
}

void store_policy(const GatewayFiles& files, Record& record, const Policy& wanted, Durability survives) {
  const auto stored = read_if_exists(files.policy());
  // An allowance that has been narrowed since must not keep a sandbox from waking.
  const bool is_held = files.root().tenant().empty() || stored == format_policy(wanted) + '\n';
  const Policy policy = is_held ? wanted : permitted_policy(files.root(), wanted);
  record.gateway_env.clear();
  for (const CredentialRule& rule : policy.credentials) {
    if (!rule.env.empty()) record.gateway_env[rule.env] = placeholder_for(rule.env);
  }
  const std::string text = format_policy(policy) + '\n';
  if (stored ? *stored == text : policy == Policy{}) return;
  // Flags, and the members that this form spells out, may have taken it past what a gateway reads.
  parse_policy(text, "the policy as stored");
  make_directories(files.directory());
  replace_file(files.policy(), text, survives);
  for (std::size_t index = 0; index < policy.credentials.size(); ++index) {
    const std::string why = obstacle(files, policy, policy.credentials[index]);
    if (!why.empty()) warn(cat(record.title(), ": credentials[", index, "]: ", why));
  }
}

}  // namespace space
