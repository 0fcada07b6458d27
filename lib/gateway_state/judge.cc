#include "gateway_state/judge.h"

#include "agent_wire/link.h"
#include "sandbox/netns.h"

namespace space {
namespace {

constexpr const char* kHostPortRule = "host-port";
constexpr const char* kLinkRule = "link";

bool is_on_link(const IpAddress& address) {
  static const IpNetwork guest = IpNetwork::parse(cat(link_layout::kGatewayAddress, "/30")).value();
  static const IpNetwork agent = IpNetwork::parse(cat(link_layout::kAgentHostAddress, "/30")).value();
  return guest.contains(address) || agent.contains(address);
}

}  // namespace

IpAddress gateway_address() { return IpAddress::parse(link_layout::kGatewayAddress).value(); }

bool is_stand_in(const IpAddress& address) {
  static_assert(kStandInCount > Evidence::kMaxPairs);
  return address.is_v4() && address.v4() - kStandInBase < kStandInCount;
}

bool has_egress(const Policy& policy) { return policy.allow_by_default || !policy.allow.empty(); }

Judge::Judge(const GatewayFiles& files)
    : policy_(load_policy(files)),
      settings_(LocalSettings::load(files.local_settings()).value_or(LocalSettings{})),
      evidence_(files.evidence()) {
  if (!settings_.uplink) return;
  uplink_ = settings_.uplink->open();
  const InNetns inside(uplink_);
  uplink_addresses_.emplace();
}

Flow Judge::locate(Flow flow) {
  if (!is_stand_in(flow.address) || flow.transport != Transport::tcp) return flow;
  for (const std::string& name : evidence_.names_of(flow.address)) {
    for (const IpAddress& address : evidence_.addresses_of(name)) {
      if (address.is_v4()) continue;
      flow.address = address;
      if (decide_located(flow).allowed) return flow;
    }
  }
  return flow;
}

Decision Judge::decide(Flow flow) { return decide_located(locate(std::move(flow))); }

Decision Judge::decide_located(Flow flow) {
  if (flow.address == gateway_address() && flow.transport == Transport::tcp) {
    if (settings_.host_ports.contains(flow.port)) return {.allowed = true, .rule = kHostPortRule};
    if (settings_.links.contains(flow.port)) return {.allowed = true, .rule = kLinkRule};
    return {.rule = "guardrail",
            .reason = cat("the host's port ", flow.port, " was not given to --host-port")};
  }
  for (std::string& name : evidence_.names_of(flow.address)) flow.resolved_names.push_back(std::move(name));
  flow.is_host_address = is_on_link(flow.address) || own_addresses_.contains(flow.address) ||
                         (uplink_addresses_ && uplink_addresses_->contains(flow.address));
  return space::decide(policy_, flow);
}

Decision Judge::decide_lookup(std::string_view name, bool for_service) const {
  if (name != kHostAlias) return (for_service ? decide_service_lookup : space::decide_lookup)(policy_, name);
  if (!settings_.links.empty()) return {.allowed = true, .rule = kLinkRule};
  if (settings_.host_ports.empty()) return {.rule = "guardrail", .reason = "no --host-port was given"};
  return {.allowed = true, .rule = kHostPortRule};
}

}  // namespace space
