// Having a server do what a tool would do as root.
#pragma once

#include "client/client.h"
#include "policy/policy.h"

namespace space {

// All of these need a server_url().

// Passes the verb's output on, and returns its exit code. With `out`, its stdout goes there.
int run_served(const std::string& verb, const Json& arguments, std::string* out = nullptr, int upload = -1);
std::unique_ptr<Client> served_client(const std::string& name_or_id, bool wakes);
std::vector<PolicyEntry> served_preset(std::string_view name);

// The member "secret_values", from the caller's variables. Throws Exit::usage if one is not set.
Json secret_values(const std::vector<CredentialRule>& secrets);

}  // namespace space
