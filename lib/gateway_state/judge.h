// The policy's decision, with what only this host knows: the evidence, its own addresses and --host-port.
#pragma once

#include "gateway_state/evidence.h"
#include "gateway_state/files.h"
#include "gateway_state/local_settings.h"
#include "net/routes.h"
#include "policy/policy.h"

namespace space {

// The name under which a guest finds the ports that --host-port shows it.
constexpr std::string_view kHostAlias = "host.space.internal";
IpAddress gateway_address();

// A guest has only IPv4. For a name that has no such address, or that only the host's proxy can resolve, it
// is given a stand-in from 198.19.0.0/17, which is set aside for benchmarks like the link's own addresses.
constexpr std::uint32_t kStandInBase = 0xc6130000;
constexpr std::uint32_t kStandInCount = 1U << 15U;
bool is_stand_in(const IpAddress& address);

// Whether the policy lets anything out at all.
bool has_egress(const Policy& policy);

class Judge {
 public:
  // Reads the sandbox's files as they are now.
  explicit Judge(const GatewayFiles& files);

  // The flow with the IPv6 address that its stand-in stands for, if any: the latest that the policy allows.
  Flow locate(Flow flow);
  // Locates the flow, and adds the evidence to whatever `flow.resolved_names` holds.
  Decision decide(Flow flow);
  Decision decide_lookup(std::string_view name, bool for_service = false) const;

  const Policy& policy() const { return policy_; }
  const LocalSettings& settings() const { return settings_; }
  Evidence& evidence() { return evidence_; }
  // The network namespace of the settings' uplink; empty if there is none.
  const Fd& uplink() const { return uplink_; }

 private:
  Decision decide_located(Flow flow);

  Policy policy_;
  LocalSettings settings_;
  Evidence evidence_;
  OwnAddresses own_addresses_;
  Fd uplink_;
  std::optional<OwnAddresses> uplink_addresses_;
};

}  // namespace space
