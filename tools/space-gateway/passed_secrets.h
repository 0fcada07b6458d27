// The values of --secret, on their way from our environment to the family's tmpfs.
#pragma once

#include <vector>

#include "common/secret.h"
#include "gateway_state/files.h"
#include "sandbox/record.h"

namespace space {

struct PassedSecret {
  CredentialRule rule;
  Secret value;
};

// Takes each rule's value out of the environment, unless it is among `taken`. Throws Exit::usage.
std::vector<PassedSecret> take_secrets(const std::vector<CredentialRule>& rules,
                                       const std::vector<PassedSecret>& taken = {});

// A server's caller may also send a value that only its policy names, as a header's is. These are the rules
// for such values.
std::vector<CredentialRule> rules_with_values(const Policy& policy, const std::vector<CredentialRule>& flags);

// For this sandbox and its later forks. Throws Exit::conflict, and stores none, if `applied` would send a new
// value where only the old one was meant to go.
void store_secrets(const GatewayFiles& files, const Policy& applied,
                   const std::vector<PassedSecret>& secrets);

// Throws, saying what to supply and how, if the policy needs a --secret value that is gone.
void require_passed_secrets(const GatewayFiles& files, const Policy& policy, const Record& record);

}  // namespace space
