#include "monitor/route.h"

#include <algorithm>

#include "common/text.h"

namespace space {
namespace {

constexpr std::ptrdiff_t kMostTriedOfAFamily = 4;

bool goes_direct(const LocalSettings& settings, const std::string& name, const Flow& flow) {
  return settings.proxy.empty() || bypasses_proxy(settings.no_proxy, name, flow.address, flow.port);
}

// The guest's own connect always succeeds, so it never moves on from a dead address as it would outside.
// Traffic that names no host may be for any of `names`, so it moves only to an IPv6 address that all have.
std::vector<IpAddress> with_fallbacks(Judge& judge, Flow flow, const Decision& decision,
                                      const std::vector<std::string>& names) {
  const IpAddress first = flow.address;
  std::vector<IpAddress> addresses{first};
  if (names.empty()) return addresses;
  for (const IpAddress& address : judge.evidence().addresses_of(names.front())) {
    const auto tried = std::ranges::count(addresses, address.is_v4(), &IpAddress::is_v4);
    if (address == first || is_stand_in(address) || tried == kMostTriedOfAFamily) continue;
    if (flow.name.empty() &&
        (address.is_v4() || !std::ranges::includes(judge.evidence().names_of(address), names)))
      continue;
    flow.address = address;
    const Decision other = judge.decide(flow);
    if (!other.allowed || other.intercept != decision.intercept ||
        !goes_direct(judge.settings(), names.front(), flow))
      continue;
    // The other family comes second, since a whole family may be out of reach.
    addresses.insert(tried == 0 ? addresses.begin() + 1 : addresses.end(), address);
  }
  return addresses;
}

}  // namespace

Route find_route(Judge& judge, const Flow& given, const Decision& decision) {
  if (given.address == gateway_address()) {
    const auto& links = judge.settings().links;
    if (links.contains(given.port)) return {.link = links.at(given.port)};
    return {.addresses = {IpAddress::from_v4(INADDR_LOOPBACK)}, .port = given.port, .from_host = true};
  }
  const Flow flow = judge.locate(given);
  // A proxy resolves the name again, so it gets one only where our own resolver has vouched for it.
  std::vector<std::string> names = judge.evidence().names_of(given.address);
  if (std::ranges::count(names, flow.name) != 0) {
    names = {flow.name};
  } else if (!flow.name.empty() && !is_stand_in(given.address)) {
    names.clear();
  }
  const std::string name = names.size() == 1 ? names.front() : "";
  const LocalSettings& settings = judge.settings();
  const bool only_proxy_knows = is_stand_in(flow.address) && !name.empty() && !settings.proxy.empty();
  if (!only_proxy_knows && goes_direct(settings, name, flow))
    return {with_fallbacks(judge, flow, decision, names), flow.port};
  return {.proxy = Proxy::parse(settings.proxy),
          .authority = name.empty() ? flow.address.with_port(flow.port) : cat(name, ':', flow.port),
          .from_host = true};
}

}  // namespace space
