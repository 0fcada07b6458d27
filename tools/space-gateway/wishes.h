// What the flags ask for, checked before any sandbox is touched.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/command_line.h"
#include "egress/files.h"
#include "gateway/secret.h"
#include "sandbox/record.h"

namespace space {

struct Flags {
  std::optional<std::string> policy;
  std::vector<std::string> allow;
  std::vector<std::string> private_networks;
  std::vector<std::string> host_ports;
  std::vector<std::string> secrets;

  void add_to(CommandLine& command_line);
  bool operator==(const Flags&) const = default;
};

// One --secret VAR@HOST[/PATH].
struct PassedSecret {
  CredentialRule rule;
  Secret value;
};

struct Wishes {
  std::optional<Policy> policy;
  std::vector<PolicyEntry> allow;
  std::vector<IpNetwork> private_networks;
  std::vector<std::uint16_t> host_ports;
  std::vector<PassedSecret> secrets;

  // Throws Exit::usage, naming the flag. It takes each --secret value out of the environment.
  static Wishes from(const Flags& flags);

  // --policy replaces the sandbox's policy; the other flags add what it lacks.
  Policy applied_to(const GatewayFiles& files) const;
  // Puts the --secret values on the family's tmpfs, for this sandbox and its later forks. Throws
  // Exit::conflict, and stores none, if `applied` would send a new value where only the old one was meant to
  // go.
  void store_secrets(const GatewayFiles& files, const Policy& applied) const;
};

// Throws, saying what to supply and how, if the policy needs a --secret value that is gone.
void require_passed_secrets(const GatewayFiles& files, const Policy& policy, const Record& record);

}  // namespace space
