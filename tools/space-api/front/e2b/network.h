// E2B's network rules, as a policy.
#pragma once

#include "front/errand.h"
#include "policy/policy.h"

namespace space::api::e2b {

// What is open unless a sandbox asks for less: all that the caller may have.
Policy open_egress(const Errand& errand);

// The names of the secrets that header rules make begin so.
constexpr const char* kHeaderVariable = "E2B_HEADER_";

struct Egress {
  Policy policy;
  StringMap secret_values;  // of its header rules

  // `network` has allowOut, denyOut and rules. Throws Exit::usage.
  static Egress of(const Json& network, bool allows_internet, Policy open);
  Json policy_json() const { return Json::parse(format_policy(policy), "the policy"); }
};

// From a sandbox's spec. It has no header's value.
Json describe_network(const Json& spec);

}  // namespace space::api::e2b
