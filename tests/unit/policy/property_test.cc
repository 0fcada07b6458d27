// Laws that hold for every policy, tried on seeded random ones. The pools are small, so that rules collide.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "policy/policy.h"
#include "policy/syntax.h"

namespace space {
namespace {

const std::vector<std::string> kNames = {"a.test", "x.a.test", "y.x.a.test", "b.test", "xa.test"};
const std::vector<std::string> kAddresses = {"203.0.113.1", "203.0.113.200", "198.51.100.1",   "10.0.0.1",
                                             "10.1.0.1",    "127.0.0.1",     "169.254.169.254"};
const std::vector<std::string> kNetworks = {"0.0.0.0/0", "203.0.113.0/25", "198.51.100.1", "10.0.0.0/16",
                                            "127.0.0.0/8"};
const std::vector<std::uint16_t> kPorts = {443, 443, 80, 22};

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}

  bool one_in(unsigned n) { return engine_() % n == 0; }
  template <typename Item>
  Item pick(const std::vector<Item>& pool) {
    return pool[engine_() % pool.size()];
  }

  PolicyEntry entry() {
    const std::string port = ":" + std::to_string(pick(kPorts));
    const std::string name = (one_in(3) ? "*." : "") + pick(kNames);
    if (one_in(5)) return parse_entry("tcp://" + name + port);
    return parse_entry((one_in(4) ? pick(kNetworks) : name) + (one_in(3) ? port : ""));
  }

  Policy policy() {
    Policy made{.allow_by_default = one_in(4)};
    while (!one_in(5)) made.allow.push_back(entry());
    while (one_in(2)) made.deny.push_back(entry());
    while (one_in(2)) made.private_networks.push_back(parse_network(pick(kNetworks)));
    while (one_in(3)) made.no_intercept.push_back(parse_entry(pick(kNames)));
    while (one_in(2)) made.credentials.push_back({.secret = "s", .host = pick(kNames), .env = "S"});
    return made;
  }

  Flow flow() {
    Flow made{.address = IpAddress::parse(pick(kAddresses)).value(),
              .port = pick(kPorts),
              .is_host_address = one_in(20)};
    if (one_in(8)) made.transport = Transport::udp;
    if (made.transport == Transport::tcp && !one_in(4)) made.name = pick(kNames);
    if (!made.name.empty() && !one_in(4)) made.resolved_names.push_back(made.name);
    while (one_in(2)) made.resolved_names.push_back(pick(kNames));
    return made;
  }

  std::mt19937& engine() { return engine_; }

 private:
  std::mt19937 engine_;
};

using Law = std::function<void(Dice&, Policy, Flow, bool allowed)>;

void for_all(const Law& law) {
  constexpr unsigned kCases = 4000;
  unsigned allowed_cases = 0;
  for (unsigned seed = 0; seed < kCases && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    const Policy policy = dice.policy();
    const Flow flow = dice.flow();
    const bool allowed = decide(policy, flow).allowed;
    allowed_cases += allowed ? 1 : 0;
    law(dice, policy, flow, allowed);
  }
  // A law says little if nearly everything comes out one way.
  EXPECT_GT(allowed_cases, kCases / 10);
  EXPECT_LT(allowed_cases, kCases * 9 / 10);
}

TEST(Laws, GuardedAddressesAreNeverReached) {
  for_all([](Dice&, const Policy&, const Flow& flow, bool allowed) {
    const std::string address = flow.address.text();
    EXPECT_FALSE(allowed &&
                 (flow.is_host_address || address.starts_with("127.") || address.starts_with("169.254.")));
  });
}

TEST(Laws, ADenialNeverOpensAnything) {
  for_all([](Dice& dice, Policy policy, const Flow& flow, bool allowed) {
    policy.deny.push_back(dice.entry());
    EXPECT_LE(decide(policy, flow).allowed, allowed);
  });
}

TEST(Laws, AnAllowanceNeverClosesAnything) {
  for_all([](Dice& dice, Policy policy, const Flow& flow, bool allowed) {
    policy.allow.push_back(dice.entry());
    EXPECT_GE(decide(policy, flow).allowed, allowed);
  });
}

TEST(Laws, DenyingTheNameOrTheAddressAlwaysWins) {
  for_all([](Dice& dice, Policy policy, const Flow& flow, bool) {
    policy.deny.push_back(parse_entry(flow.name.empty() || dice.one_in(2) ? flow.address.text() : flow.name));
    EXPECT_FALSE(decide(policy, flow).allowed);
  });
}

TEST(Laws, OrderWithinAListChangesNoOutcome) {
  for_all([](Dice& dice, Policy policy, Flow flow, bool allowed) {
    const bool intercepted = decide(policy, flow).intercept;
    std::ranges::shuffle(policy.allow, dice.engine());
    std::ranges::shuffle(policy.deny, dice.engine());
    std::ranges::shuffle(flow.resolved_names, dice.engine());
    EXPECT_EQ(decide(policy, flow).allowed, allowed);
    EXPECT_EQ(decide(policy, flow).intercept, intercepted);
  });
}

TEST(Laws, CredentialsAndExemptionsGrantNoAccess) {
  for_all([](Dice&, Policy policy, const Flow& flow, bool allowed) {
    policy.credentials.clear();
    policy.no_intercept.clear();
    EXPECT_EQ(decide(policy, flow).allowed, allowed);
  });
}

TEST(Laws, WithoutEvidenceNameRulesAllowNothing) {
  for_all([](Dice&, Policy policy, Flow flow, bool) {
    flow.resolved_names.clear();
    const bool allowed = decide(policy, flow).allowed;
    std::erase_if(policy.allow, [](const PolicyEntry& entry) { return !entry.network; });
    EXPECT_EQ(decide(policy, flow).allowed, allowed);
  });
}

TEST(Laws, APrivateAddressNeedsANetworkThatHoldsIt) {
  for_all([](Dice&, const Policy& policy, const Flow& flow, bool allowed) {
    std::vector<IpNetwork> networks = policy.private_networks;
    for (const PolicyEntry& entry : policy.allow) {
      if (entry.network) networks.push_back(*entry.network);
    }
    const bool listed =
        std::ranges::any_of(networks, [&](auto& network) { return network.contains(flow.address); });
    EXPECT_FALSE(allowed && flow.address.text().starts_with("10.") && !listed);
  });
}

TEST(Laws, TheSpellingOfAnAddressChangesNothing) {
  for_all([](Dice& dice, const Policy& policy, Flow flow, bool) {
    const Decision plain = decide(policy, flow);
    flow.address = IpAddress::parse((dice.one_in(2) ? "::ffff:" : "64:ff9b::") + flow.address.text()).value();
    EXPECT_EQ(decide(policy, flow), plain);
  });
}

TEST(Laws, APolicyReadsBackAsItself) {
  for_all([](Dice&, const Policy& policy, const Flow&, bool) {
    EXPECT_EQ(parse_policy(format_policy(policy)), policy);
  });
}

}  // namespace
}  // namespace space
