#pragma once

#include <map>
#include <memory>
#include <optional>

#include "front/credentials/redaction.h"
#include "front/monitor_link.h"
#include "http1/refusal.h"

namespace space::front {

// The values that the monitor has handed over: for use while their lease lasts, and for redaction after.
class Keyring {
 public:
  explicit Keyring(MonitorLink& monitor) : monitor_(monitor) {}

  // Says that keys may be sent to this host.
  void expect_keys(const std::string& host) { sent_.try_emplace(host); }
  // Has this text hidden in the host's responses from now on.
  void remember(const std::string& host, std::string_view key);
  // Null for a host that never could be sent one. The patterns change in place, so a response that is
  // already streaming hides a later key too.
  std::shared_ptr<const KeyPatterns> patterns_for(const std::string& host) const;

 private:
  friend class KeyRequest;

  struct Lease {
    std::shared_ptr<const Secret> value;
    Instant until;
    std::uint64_t secrets_epoch = 0;
  };
  struct HostKeys {
    std::vector<std::string> keys;  // the most recently used last
    std::shared_ptr<KeyPatterns> patterns = std::make_shared<KeyPatterns>();
  };

  MonitorLink& monitor_;
  std::map<std::uint32_t, Lease> leases_;  // by rule
  std::map<std::string, HostKeys> sent_;   // by host
};

// One use of a credential rule's value: from a lease if there is one, else from the monitor.
class KeyRequest {
 public:
  KeyRequest(Keyring& keyring, Task& task, const gateway::CredentialOffer& offer, const Endpoint& endpoint);

  // Once true, there is a value or a failure.
  bool settled();
  const gateway::CredentialOffer& offer() const { return *offer_; }
  const Secret& value() const { return *lease_.value; }
  const std::optional<Refusal>& failure() const { return failure_; }

 private:
  Keyring* keyring_;
  const gateway::CredentialOffer* offer_;
  Question question_;
  Keyring::Lease lease_;
  std::optional<Refusal> failure_;
};

}  // namespace space::front
