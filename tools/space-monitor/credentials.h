// Gives the front the value for a credential rule, within the rule's host, `expires` and `max_uses`.
#pragma once

#include <map>

#include "egress/judge.h"
#include "gateway/messages.h"
#include "space-monitor/secret_values.h"

namespace space {

class Credentials {
 public:
  using Reply = std::function<void(gateway::SecretLease)>;

  Credentials(EventLoop& loop, const GatewayFiles& files) : files_(files), values_(loop, files) {}

  // A rule that is unchanged keeps its key, and no other rule ever gets that key. So a request that was under
  // way during a reload gets the value that it matched, or none.
  void load(const Policy& policy);

  // `flow` must have been allowed and intercepted, with its name attributed to its address.
  std::vector<gateway::CredentialOffer> offers_for(const Flow& flow) const;
  void lease(std::uint32_t key, const Flow& flow, const Reply& reply);

 private:
  const CredentialRule* find(std::uint32_t key) const;
  gateway::SecretLease grant(std::uint32_t key, Secret value) const;

  const GatewayFiles& files_;
  SecretValues values_;
  std::vector<std::pair<std::uint32_t, CredentialRule>> rules_;
  std::uint32_t last_key_ = 0;
};

}  // namespace space
