// Giving a sandbox a policy, for space-gateway and space-policy alike.
#pragma once

#include <string>

#include "gateway_state/files.h"
#include "gateway_state/local_settings.h"
#include "sandbox/record.h"

namespace space {

GatewayFiles files_of(const Root& root, const Record& record);
// Throws Exit::not_found.
GatewayFiles files_of(const Root& root, std::string_view name_or_id);

// Throws if the gateway could not serve this policy with these settings.
void check_settings(const LocalSettings& settings, const Policy& policy);

// Holds a new policy to the allowance of the view's tenant. Writes the policy if it differs, sets the
// record's placeholders, and warns of rules that cannot work yet. The caller holds the sandbox's lock, and
// tells the monitor.
void store_policy(const GatewayFiles& files, Record& record, const Policy& wanted, Durability survives);

}  // namespace space
