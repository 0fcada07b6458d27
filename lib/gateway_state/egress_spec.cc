#include "gateway_state/egress_spec.h"

#include <algorithm>
#include <set>

#include "common/error.h"
#include "common/file.h"
#include "common/units.h"
#include "gateway_state/local_settings.h"
#include "policy/secret_flag.h"
#include "policy/syntax.h"

namespace space {
namespace {

constexpr int kRequestVersion = 1;
constexpr std::size_t kMostSecrets = 1024;  // each becomes a credential rule, and a policy has no more

template <typename Item>
void add_missing(std::vector<Item>& list, const std::vector<Item>& items) {
  std::set<std::string> present;
  for (const Item& item : list) present.insert(item.text());
  for (const Item& item : items) {
    if (present.insert(item.text()).second) list.push_back(item);
  }
}

// Supplying a value again must not widen a rule that has since been narrowed, unless it names the methods.
void add_secret(std::vector<CredentialRule>& rules, const CredentialRule& wanted) {
  const auto has_its_scope = [&](const CredentialRule& rule) { return has_same_scope(rule, wanted); };
  const auto first = std::ranges::find_if(rules, has_its_scope);
  if (first == rules.end()) return rules.push_back(wanted);
  if (wanted.methods == CredentialRule().methods) return;
  for (const std::string& method : wanted.methods) {
    const auto has_it = [&](const CredentialRule& rule) {
      return has_its_scope(rule) && std::ranges::count(rule.methods, method) != 0;
    };
    if (std::ranges::none_of(rules, has_it)) first->methods.push_back(method);
  }
}

PolicyEntry entry_for(const CredentialRule& rule) {
  return {.pattern = rule.host, .port = rule.port == 443 ? std::nullopt : std::optional(rule.port)};
}

template <typename Item, typename Format>
void set_list(Json& spec, const char* key, const std::vector<Item>& items, Format format) {
  Json list = Json::array();
  for (const Item& item : items) list.push(std::invoke(format, item));
  if (!items.empty()) spec.set(key, list);
}

}  // namespace

const std::array<EgressSpec::List, 5> EgressSpec::kLists{{
    {"allow", "--allow", "DEST", "allow a name, *.pattern, tcp://name:port, network or @preset",
     [](EgressSpec& spec, std::string_view text, const UserInput& input) {
       std::ranges::move(parse_entries(text, input), std::back_inserter(spec.allow));
     }},
    {"private", "--private", "CIDR", "let allowed names resolve into this private network",
     [](EgressSpec& spec, std::string_view text, const UserInput& input) {
       spec.private_networks.push_back(parse_network(text, input));
     }},
    {"host_ports", "--host-port", "PORT", "show this loopback port of the host as host.space.internal:PORT",
     [](EgressSpec& spec, std::string_view text, const UserInput&) {
       spec.host_ports.push_back(parse_gateway_port(text));
     }},
    {"links", "--link", "PORT:NAME:PORT", "show a port of another sandbox as host.space.internal:PORT",
     [](EgressSpec& spec, std::string_view text, const UserInput&) {
       spec.links.push_back(Link::parse(text));
     }},
    {"secrets", "--secret", "VAR@HOST[/PATH]", "let the guest use your $VAR at HOST without seeing it",
     [](EgressSpec& spec, std::string_view text, const UserInput&) {
       spec.secrets.push_back(parse_secret_flag(text));
     }},
}};

void EgressSpec::List::add(EgressSpec& spec, std::string_view text, std::string_view what,
                           const UserInput& input) const {
  try {
    parse(spec, text, input);
  } catch (const Error& error) {
    throw Error(Exit::usage, what, error);
  }
}

EgressSpec EgressSpec::from_json(const Json& spec, const UserInput& input) {
  EgressSpec egress{.allow_all = spec["allow_all"].boolean_or(false)};
  if (const Json policy = spec["policy"]; !policy.is_null()) {
    if (!policy.is_object()) policy.reject("expected an object", "a file is given with --policy");
    egress.policy = parse_policy(policy.dump(), policy.place(), unix_time(), input);
  }
  for (const List& list : kLists) {
    for (const Json& item : spec[list.key].items()) list.add(egress, item.text(), item.place(), input);
  }
  if (egress.secrets.size() > kMostSecrets) spec["secrets"].reject(cat("has more than ", kMostSecrets));
  return egress;
}

Json& EgressSpec::add_to(Json& spec) const {
  if (policy) spec.set("policy", Json::parse(format_policy(*policy), "the policy"));
  if (allow_all) spec.set("allow_all", true);
  set_list(spec, "allow", allow, &PolicyEntry::text);
  set_list(spec, "private", private_networks, &IpNetwork::text);
  set_list(spec, "host_ports", host_ports, std::identity());
  set_list(spec, "links", links, &Link::text);
  set_list(spec, "secrets", secrets, secret_flag);
  return spec;
}

EgressSpec EgressSpec::of(const GatewayFiles& files) {
  const Policy present = load_policy(files);
  EgressSpec spec{.allow = present.allow, .private_networks = present.private_networks};
  if (const auto settings = LocalSettings::load(files.local_settings())) {
    spec.host_ports.assign(settings->host_ports.begin(), settings->host_ports.end());
    for (const auto& [port, link] : settings->links) spec.links.push_back(link);
  }
  for (const CredentialRule& rule : present.credentials) {
    if (rule.secret == cat(kPassedSecretPrefix, rule.env))
      spec.secrets.push_back(parse_secret_flag(secret_flag(rule)));
  }
  if (spec.applied_to({}) == present) return spec;
  // A secret allows its host too, and a spec must not allow what the policy does not.
  spec = {.policy = present, .host_ports = spec.host_ports, .links = spec.links, .secrets = spec.secrets};
  std::erase_if(spec.secrets, [&](const CredentialRule& rule) {
    return std::ranges::count(present.allow, entry_for(rule)) == 0;
  });
  return spec;
}

EgressSpec EgressSpec::beneath(EgressSpec other) const {
  const auto prepend = [](auto& list, const auto& ours) {
    list.insert(list.begin(), ours.begin(), ours.end());
  };
  if (!other.policy) {
    other.policy = policy;
    other.allow_all |= allow_all;
    prepend(other.allow, allow);
    prepend(other.private_networks, private_networks);
  }
  prepend(other.host_ports, host_ports);
  prepend(other.links, links);
  prepend(other.secrets, secrets);
  return other;
}

Policy EgressSpec::applied_to(const Policy& present) const {
  Policy result = policy.value_or(present);
  result.allow_by_default |= allow_all;
  std::vector<PolicyEntry> allowed = allow;
  for (const CredentialRule& rule : secrets) {
    add_secret(result.credentials, rule);
    allowed.push_back(entry_for(rule));
  }
  add_missing(result.allow, allowed);
  add_missing(result.private_networks, private_networks);
  // The flags are held to the same limits as a file.
  return secrets.empty() ? result : parse_policy(format_policy(result), "--secret");
}

void leave_request(const GatewayFiles& files, const EgressSpec& spec) {
  if (spec == EgressSpec{}) return;
  Json request = Json::object({{"v", kRequestVersion}});
  replace_file(files.request(), spec.add_to(request).dump() + '\n');
}

EgressSpec pending_request(const GatewayFiles& files) {
  const auto text = read_if_exists(files.request());
  if (!text) return {};
  const Json request = Json::parse(*text, files.request());
  request.version(kRequestVersion);
  return EgressSpec::from_json(request);
}

// Durably: if a power cut brought it back, it would undo a policy that has been set since.
void clear_request(const GatewayFiles& files) {
  if (!exists(files.request())) return;
  remove_file(files.request());
  sync_path(parent_of(files.request()));
}

}  // namespace space
