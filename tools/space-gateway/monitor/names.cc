#include "monitor/names.h"

#include <arpa/nameser.h>
#include "common/error.h"
#include "common/report.h"
#include "gateway_state/proxy.h"

namespace space {
namespace {

using gateway::Lookup;
using gateway::Resolved;

constexpr std::size_t kMaxWebServices = 256;
constexpr std::uint32_t kOwnTtlSeconds = 60;
constexpr auto kPatience = 20s;
// Shorter than a guest's own timeout, since a proxied host's queries may simply vanish.
constexpr auto kPatienceBehindProxy = 2s;

Found own_answer(const IpAddress& address) {
  return {.result = Lookup::found, .ttl_seconds = kOwnTtlSeconds, .addresses = {address}};
}

std::optional<std::string> target_of(std::string_view service) {
  constexpr std::size_t kNumbersSize = 6;
  std::string name;
  for (std::size_t at = kNumbersSize, size = 0; at < service.size(); at += size + 1) {
    size = static_cast<unsigned char>(service[at]);
    if (size != 0) name += cat(service.substr(at + 1, size), '.');
  }
  return canonical_host(name);
}

bool needs_stand_in(const Found& found) {
  return std::ranges::none_of(found.addresses, &IpAddress::is_v4) &&
         std::ranges::any_of(found.addresses,
                             [](const IpAddress& each) { return guarded_kind(each).empty(); });
}

}  // namespace

void Names::resolve(const gateway::Resolve& request, const Reply& reply) {
  const bool for_service = request.type == ns_t_srv || request.type == ns_t_txt;
  const Decision decision = canonical_host(request.name) == request.name
                                ? judge_.decide_lookup(request.name, for_service)
                                : Decision{.rule = "default", .reason = "not a host name"};
  // A pod tries its search domains before the name itself, and at a refusal it would give up.
  const Lookup refusal = judge_.uplink() ? Lookup::no_such_name : Lookup::refused;
  if (!decision.allowed) return reply(conclude(request, decision, {.result = refusal}));
  // The guest has IPv4 alone, and HTTPS records would offer it QUIC and an encrypted ClientHello.
  if (request.type != ns_t_a && (request.name == kHostAlias || (!for_service && request.type != ns_t_mx)))
    return reply({.id = request.id, .result = Lookup::found});
  look_up(request, [=, this](Found found) {
    Decision outcome = decision;
    if (found.result == Lookup::no_such_name) outcome.reason = kNoSuchName;
    if (found.result == Lookup::failed) outcome.reason = "the host's resolver gave no answer";
    note_web_servers(request, found);
    vouch_for(request.name, outcome, found);
    reply(conclude(request, outcome, std::move(found)));
  });
}

bool Names::is_behind_proxy(const std::string& name) const {
  const LocalSettings& settings = judge_.settings();
  return !settings.proxy.empty() && !bypasses_proxy(settings.no_proxy, name, std::nullopt, 0);
}

void Names::look_up(const gateway::Resolve& request, const ResolverClient::Done& done) {
  const std::string& name = request.name;
  if (name == kHostAlias) return done(own_answer(gateway_address()));
  if (!is_behind_proxy(name)) return resolver_.look_up(name, request.type, kPatience, done);
  const auto make_do = [=, this] {
    done(request.type == ns_t_a ? own_answer(stand_in_for(name)) : Found{.result = Lookup::found});
  };
  if (const auto known = unanswered_.find(name); known != unanswered_.end() && !known->second.passed())
    return make_do();
  resolver_.look_up(name, request.type, kPatienceBehindProxy, [=, this](Found found) {
    // A stand-in passes the guardrails, so a guest must not be able to get one by overloading us.
    if (found.is_our_fault) return done(std::move(found));
    if (found.result == Lookup::failed && request.type == ns_t_a) note_unanswered(name);
    if (found.addresses.empty() && found.records.empty()) return make_do();
    if (!found.addresses.empty() && !needs_stand_in(found)) drop_stand_ins(name);
    done(std::move(found));
  });
}

// apt follows such a record, and then asks the target's address for the first name.
void Names::note_web_servers(const gateway::Resolve& request, const Found& found) {
  if (request.type != ns_t_srv ||
      !(request.name.starts_with("_http._tcp.") || request.name.starts_with("_https._tcp.")))
    return;
  for (const std::string& record : found.records) {
    const auto target = target_of(record);
    if (!target) continue;
    if (served_by_.size() >= kMaxWebServices || served_by_[*target].size() >= kMaxWebServices)
      served_by_.clear();
    served_by_[*target].emplace(without_service(request.name));
  }
}

void Names::note_unanswered(const std::string& name) {
  std::erase_if(unanswered_, [](const auto& entry) { return entry.second.passed(); });
  if (unanswered_.size() < Evidence::kMaxPairs)
    unanswered_.insert_or_assign(name, Deadline(std::chrono::seconds(kOwnTtlSeconds)));
}

void Names::drop_stand_ins(const std::string& name) {
  unanswered_.erase(name);
  for (const IpAddress& address : judge_.evidence().addresses_of(name)) {
    try {
      if (is_stand_in(address)) judge_.evidence().forget(name, address);
    } catch (const Error& error) {
      report(error.what());
    }
  }
}

IpAddress Names::stand_in_for(const std::string& name) const {
  for (std::size_t slot = std::hash<std::string>{}(name);; ++slot) {
    const auto address = IpAddress::from_v4(static_cast<std::uint32_t>(kStandInBase + slot % kStandInCount));
    const std::vector<std::string> holders = judge_.evidence().names_of(address);
    if (holders.empty() || holders == std::vector{name}) return address;
  }
}

void Names::vouch_for(const std::string& name, Decision& decision, Found& found) {
  const bool has_v4 = std::ranges::any_of(found.addresses, &IpAddress::is_v4);
  // A guest would take such an address for its own, and fail without the gateway ever saying why.
  std::string guarded;
  std::erase_if(found.addresses, [&](const IpAddress& address) {
    const std::string_view kind = guarded_kind(address);
    if (!kind.empty()) guarded = cat("resolves to ", address.text(), ", which is guarded (", kind, ")");
    return !kind.empty();
  });
  // Where the IPv4 addresses are guarded, the IPv6 ones may be the same, as a DNS64 has rewritten them.
  if (!guarded.empty() &&
      (has_v4 ? std::ranges::none_of(found.addresses, &IpAddress::is_v4) : found.addresses.empty())) {
    decision = {.rule = "guardrail", .reason = guarded};
    found = {.result = Lookup::refused};
  }
  std::set<std::string> names = served_by_.contains(name) ? served_by_.at(name) : std::set<std::string>();
  names.insert(name);
  // First, so that it is also forgotten first: on its own it would pass for a name that only a proxy knows.
  if (needs_stand_in(found)) found.addresses.insert(found.addresses.begin(), stand_in_for(name));
  for (const IpAddress& address : found.addresses) {
    for (const std::string& each : is_stand_in(address) ? std::set{name} : names) {
      try {
        judge_.evidence().add(each, address);
      } catch (const Error& error) {
        decision.reason = cat("the answer will not outlast this gateway: ", error.what());
      }
    }
  }
}

// Audits the lookup, and makes the guest's answer.
Resolved Names::conclude(const gateway::Resolve& request, const Decision& decision, Found found) {
  Resolved answer{.id = request.id,
                  .result = found.result,
                  .ttl_seconds = found.ttl_seconds,
                  .records = std::move(found.records)};
  std::vector<std::string> addresses;
  for (const IpAddress& address : found.addresses) {
    addresses.push_back(address.text());
    if (address.is_v4()) answer.addresses.push_back(address.v4());
  }
  AuditEntry entry("lookup");
  entry.set("decision", decision.allowed ? "allow" : "deny").set("rule", decision.rule);
  entry.set("host", request.name).set("type", request.type).set("addresses", addresses);
  audit_.add(entry.set("reason", decision.reason));
  return answer;
}

}  // namespace space
