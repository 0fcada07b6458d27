#include "policy/widest.h"

#include <algorithm>

#include "common/error.h"

namespace space {
namespace {

bool covers(const PolicyEntry& wide, const PolicyEntry& narrow) {
  if (wide.network.has_value() != narrow.network.has_value()) return false;
  if (wide.network) {
    return wide.network->contains(*narrow.network) && (!wide.port || wide.port == narrow.port) &&
           (!wide.transport || wide.transport == narrow.transport);
  }
  // Without a port, a name has those of the web. A tunnel is wider than a rule whose requests are checked.
  const bool has_port = wide.port == narrow.port || (!wide.port && (narrow.port == 80 || narrow.port == 443));
  return host_matches(wide.pattern, narrow.pattern) && has_port &&
         (!narrow.transport || wide.transport == narrow.transport);
}

bool any_covers(const std::vector<PolicyEntry>& list, const PolicyEntry& narrow) {
  return std::ranges::any_of(list, [&](const PolicyEntry& wide) { return covers(wide, narrow); });
}

bool may_allow(const Policy& widest, const PolicyEntry& entry) {
  if (any_covers(widest.allow, entry)) return true;
  if (!widest.allow_by_default) return false;
  // Where names are denied, each request has to be checked, and these rules would not have that.
  const bool denies_names =
      std::ranges::any_of(widest.deny, [](const PolicyEntry& each) { return !each.network; });
  if (denies_names && (entry.network || entry.transport)) return false;
  return !entry.network || !has_private(*entry.network);
}

[[noreturn]] void refuse(std::string_view rule) {
  throw Error(Exit::denied, rule, "is beyond the widest policy that you may have",
              "the host's operator sets that with `space token limit`");
}

}  // namespace

Policy held_within(Policy wanted, const Policy& widest) {
  if (wanted.allow_by_default && !widest.allow_by_default) refuse("allowing all");
  for (const PolicyEntry& entry : wanted.allow) {
    if (!may_allow(widest, entry)) refuse(entry.text());
  }
  for (const IpNetwork& network : wanted.private_networks) {
    const auto has_it = [&](const IpNetwork& wide) { return wide.contains(network); };
    if (std::ranges::none_of(widest.private_networks, has_it))
      refuse("the private network " + network.text());
  }
  // Nobody sees the Host of a connection that is not intercepted.
  const bool checks_hosts = !widest.allow_by_default || !widest.deny.empty();
  for (const PolicyEntry& entry : wanted.no_intercept) {
    if (checks_hosts && !any_covers(widest.no_intercept, entry)) refuse("no_intercept " + entry.text());
  }
  for (const PolicyEntry& entry : widest.deny) {
    if (std::ranges::count(wanted.deny, entry) == 0) wanted.deny.push_back(entry);
  }
  return wanted;
}

}  // namespace space
