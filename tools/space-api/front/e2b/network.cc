#include "front/e2b/network.h"

#include <algorithm>

#include "common/sha256.h"
#include "common/text.h"
#include "front/e2b/errors.h"
#include "http1/http_message.h"
#include "policy/syntax.h"

namespace space::api::e2b {
namespace {

constexpr const char* kAllTraffic = "0.0.0.0/0";
constexpr std::size_t kMostEntries = 1024;
constexpr std::size_t kMostDenials = 8192;
// The gateway masks a value wherever an answer has it, and a shorter one would be there by chance.
constexpr std::size_t kShortestValue = 5;

template <typename Parse>
auto parsed(const Json& place, Parse parse) {
  try {
    return parse();
  } catch (const Error& error) {
    throw Error(Exit::usage, place.place(), error);
  }
}

std::vector<PolicyEntry> entries_in(const Json& list) {
  const std::vector<Json> items = list.items();
  if (items.size() > kMostEntries) list.reject(cat("has more than ", kMostEntries, " entries"));
  std::vector<PolicyEntry> entries;
  for (const Json& item : items) {
    const std::string text = item.string();
    entries.push_back(parsed(item, [&] { return parse_entry(text); }));
    if (entries.back().port || entries.back().transport)
      item.reject("expected an address, a network or a name");
  }
  return entries;
}

bool has_everything(const std::vector<PolicyEntry>& entries) {
  return std::ranges::count(entries, kAllTraffic, &PolicyEntry::text) != 0;
}

// There an allowed address beats a denied one, and here it is the reverse. So the one is cut out of the
// other.
void deny_but(Policy& policy, const std::vector<PolicyEntry>& denied,
              const std::vector<PolicyEntry>& allowed) {
  std::vector<IpNetwork> holes;
  for (const PolicyEntry& entry : allowed) {
    if (entry.network) holes.push_back(*entry.network);
  }
  if (!denied.empty() && holes.size() < allowed.size())
    throw Error(Exit::usage, "allowOut", cat("with a name here, denyOut must have ", kAllTraffic));
  for (const PolicyEntry& entry : denied) {
    for (const IpNetwork& part : entry.network->without(holes)) policy.deny.push_back({.network = part});
    if (policy.deny.size() > kMostDenials)
      throw Error(Exit::usage, "denyOut",
                  cat("without allowOut, it is more than ", kMostDenials, " networks"));
  }
}

void add_header(Egress& egress, const PolicyEntry& host, const std::string& name, const Json& json) {
  std::string value(trim(json.string()));
  if (value.find("${e2b.") != std::string::npos) throw not_supported("a placeholder in a header's value");
  const std::string variable =
      kHeaderVariable + sha256(cat(host.text(), ' ', lower_case(name))).substr(0, 16);
  CredentialRule rule{.secret = cat(kPassedSecretPrefix, variable),
                      .host = host.pattern,
                      .port = host.port.value_or(CredentialRule().port),
                      .methods = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"},
                      .header = name};
  // The key is masked when it comes back without its scheme, too.
  if (const std::size_t scheme = value.find(' ') + 1;
      same_text(name, "authorization") && is_token(value.substr(0, scheme - 1)) && scheme > 0) {
    rule.format = value.substr(0, scheme) + "{}";
    value.erase(0, scheme);
  }
  if (value.size() < kShortestValue)
    json.reject(cat("is shorter than ", kShortestValue, " bytes, so the gateway cannot keep it secret"),
                "have the guest send this header itself");
  // Of two rules for one header, the later wins.
  if (egress.secret_values.insert_or_assign(variable, value).second)
    return egress.policy.credentials.push_back(rule);
  *std::ranges::find(egress.policy.credentials, rule.secret, &CredentialRule::secret) = rule;
}

void add_rules(Egress& egress, const Json& rules) {
  for (const auto& [name, list] : rules.members()) {
    if (name.starts_with('*')) throw not_supported("a wildcard in network.rules", "name each host");
    const PolicyEntry host = parsed(list, [&, &text = name] { return parse_exact_host(text); });
    for (const Json& rule : list.items()) {
      refuse_other_members(rule, {"transform"});
      refuse_other_members(rule["transform"], {"headers"});
      for (const auto& [header, value] : rule["transform"]["headers"].members())
        add_header(egress, host, header, value);
    }
  }
}

}  // namespace

Policy open_egress(const Errand& errand) {
  const Json tenant = errand.ask("tenant");
  if (tenant["admin"].boolean()) return {.allow_by_default = true};
  Policy widest = parse_policy(tenant["limits"]["policy"].dump());
  // These have to be asked for.
  std::erase_if(widest.allow,
                [](const PolicyEntry& entry) { return entry.network && has_private(*entry.network); });
  widest.credentials.clear();
  return widest;
}

Egress Egress::of(const Json& network, bool allows_internet, Policy open) {
  std::vector<PolicyEntry> allowed = entries_in(network["allowOut"]);
  const std::vector<PolicyEntry> denied = entries_in(network["denyOut"]);
  if (std::ranges::any_of(denied, [](const PolicyEntry& entry) { return !entry.network; }))
    network["denyOut"].reject("takes addresses and networks, but no names");

  Egress egress{std::move(open)};
  Policy& policy = egress.policy;
  if (has_everything(allowed)) {
    std::erase_if(allowed, [](const PolicyEntry& entry) { return entry.text() == kAllTraffic; });
  } else if (!allows_internet || has_everything(denied)) {
    policy = {.deny = policy.deny, .private_networks = policy.private_networks};
  } else {
    deny_but(policy, denied, allowed);
  }
  policy.explains = false;  // there, a program expects its connection to fail
  std::ranges::copy(allowed, std::back_inserter(policy.allow));
  add_rules(egress, network["rules"]);
  return egress;
}

Json describe_network(const Json& spec) {
  const Json policy = spec.has("policy") ? spec["policy"] : spec;
  Json network =
      Json::object({{"allowPublicTraffic", spec["ingress"]["public"].boolean_or(false)},
                    {"allowOut", policy["allow"].strings()},
                    {"denyOut", policy["default"] == "allow" ? policy["deny"].strings()
                                                             : std::vector<std::string>{kAllTraffic}}});
  std::string mask = spec["ingress"]["host"].string_or("");
  if (const std::size_t at = mask.find("{port}"); at != std::string::npos) mask.replace(at, 5, "${PORT");
  return mask.empty() ? network : network.set("maskRequestHost", mask);
}

}  // namespace space::api::e2b
