// The part of a spec that says where a sandbox may connect: space-spec(5).
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "common/json.h"
#include "gateway_state/files.h"
#include "gateway_state/link.h"
#include "policy/policy.h"

namespace space {

struct EgressSpec {
  std::optional<Policy> policy;
  bool allow_all = false;
  std::vector<PolicyEntry> allow;
  std::vector<IpNetwork> private_networks;
  std::vector<std::uint16_t> host_ports;
  std::vector<Link> links;
  std::vector<CredentialRule> secrets;  // each takes its value from a variable of space-gateway's

  // One of its lists. `add` parses an item, and throws Exit::usage naming `what`.
  struct List {
    const char* key;
    const char* flag;
    const char* value;
    const char* help;
    void (*parse)(EgressSpec& spec, std::string_view text, const UserInput& input);

    void add(EgressSpec& spec, std::string_view text, std::string_view what, const UserInput& input) const;
  };
  static const std::array<List, 5> kLists;

  // The members of a whole spec that are this part's.
  static EgressSpec from_json(const Json& spec, const UserInput& input = {});
  Json& add_to(Json& spec) const;
  // What would give a new sandbox the egress that this one has now.
  static EgressSpec of(const GatewayFiles& files);

  // The lists of both. A policy in `other` replaces ours, and with it what we allow.
  EgressSpec beneath(EgressSpec other) const;
  // `policy` replaces the present one. The lists add what it lacks.
  Policy applied_to(const Policy& present) const;

  bool operator==(const EgressSpec&) const = default;
};

// space-create leaves what its spec asks for with the new sandbox, and space-gateway carries that out once.
void leave_request(const GatewayFiles& files, const EgressSpec& spec);
EgressSpec pending_request(const GatewayFiles& files);
void clear_request(const GatewayFiles& files);

}  // namespace space
