// What a tenant may have and do. The tools hold a tenant's view of the root to it, and the host's to nothing.
#pragma once

#include <set>

#include "common/units.h"
#include "policy/policy.h"
#include "root/root.h"

namespace space {

// Of all of a tenant's sandboxes, in any state, so that a wake is never refused.
struct Share {
  std::uint64_t sandboxes = 0;
  std::uint64_t cpus = 0;
  std::uint64_t memory_bytes = 0;
  std::uint64_t disk_bytes = 0;

  bool operator==(const Share&) const = default;
};

// The allowance of this name is that of every tenant without one of its own.
constexpr const char* kDefaultTenant = "default";

struct Allowance {
  Share most{32, 64, 32 * kGiB, 512 * kGiB};
  Policy widest{.allow_by_default = true};
  std::set<std::string> grants;

  // Of the root's tenant.
  static Allowance load(const Root& root);
  void save(const Root& root) const;
  Json to_json() const;
};

// Throws Exit::usage unless it is "publish", "host-builds", "drive-rates", "host-port=PORT" or "secret=NAME".
std::string parse_grant(std::string_view text);

// These throw Exit::denied. `what` is for the message.
void require_grant(const Root& root, const std::string& grant, std::string_view what);
void require_host_port(const Root& root, std::uint16_t port);
// Returns the policy with the denials that the tenant must have.
Policy permitted_policy(const Root& root, const Policy& wanted);

}  // namespace space
