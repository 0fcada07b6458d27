#include <gtest/gtest.h>

#include "policy/policy.h"

namespace space {
namespace {

constexpr const char* kPolicy = R"({
  "allow": ["api.example.com", "*.cdn.example.net", "mirror.example.org:8443", "tcp://git.example.com:22",
            "203.0.113.0/25:5432", "udp://198.51.100.7", "10.9.0.0/16", "169.254.0.0/16", "pinned.example.com"],
  "deny": ["ads.cdn.example.net", "203.0.113.66", "*.cdn.example.net:80"],
  "private": ["10.20.0.0/16"],
  "no_intercept": ["pinned.example.com"],
  "credentials": [{"secret": "s", "host": "keyed.example.com", "header": "X-Key"},
                  {"secret": "s", "host": "pinned.example.com", "header": "X-Key"}]
})";
constexpr const char* kPublic = "203.0.113.10";

enum Result { refused, relayed, intercepted };

struct Row {
  const char* address;
  std::uint16_t port;
  const char* name;
  std::vector<std::string> resolved;
  Result result;
  const char* rule;
  Transport transport = Transport::tcp;
};

void expect_rows(const char* policy, const std::vector<Row>& rows) {
  for (const Row& row : rows) {
    SCOPED_TRACE(std::string(row.name) + " at " + row.address + ":" + std::to_string(row.port));
    const Decision decision =
        decide(parse_policy(policy),
               {row.transport, IpAddress::parse(row.address).value(), row.port, row.name, row.resolved});
    EXPECT_EQ(decision.intercept ? intercepted : decision.allowed ? relayed : refused, row.result);
    EXPECT_EQ(decision.rule.substr(0, decision.rule.find(' ')), row.rule);
    EXPECT_EQ(decision.reason.empty(), decision.allowed);
  }
}

Row named(const char* name, std::uint16_t port, Result result, const char* rule,
          const char* address = kPublic) {
  return {address, port, name, {name}, result, rule};
}

TEST(Decision, NameRulesCoverTheirPortsAndDepths) {
  expect_rows(kPolicy, {named("api.example.com", 443, intercepted, "allow[0]"),
                        named("api.example.com", 80, intercepted, "allow[0]"),
                        named("api.example.com", 8443, refused, "default"),
                        named("x.api.example.com", 443, refused, "default"),
                        named("a.b.cdn.example.net", 443, intercepted, "allow[1]"),
                        named("cdn.example.net", 443, refused, "default"),
                        named("evilcdn.example.net", 443, refused, "default"),
                        named("mirror.example.org", 8443, intercepted, "allow[2]"),
                        named("mirror.example.org", 443, refused, "default"),
                        named("pinned.example.com", 443, relayed, "allow[8]"),
                        named("keyed.example.com", 443, refused, "default")});
}

TEST(Decision, ANameCountsOnlyAtAnAddressThatWasGivenForIt) {
  expect_rows(kPolicy, {{kPublic, 443, "api.example.com", {}, refused, "default"},
                        {kPublic, 443, "api.example.com", {"a.cdn.example.net"}, refused, "default"},
                        {kPublic, 443, "other.example.com", {"api.example.com"}, refused, "default"},
                        {kPublic, 443, "", {"api.example.com"}, refused, "default"},
                        {kPublic,
                         443,
                         "api.example.com",
                         {"ads.cdn.example.net", "api.example.com"},
                         intercepted,
                         "allow[0]"}});
}

TEST(Decision, OpaqueTrafficNeedsAnAddressRuleOrAnOptIn) {
  expect_rows(kPolicy, {{kPublic, 22, "", {"git.example.com"}, relayed, "allow[3]"},
                        {kPublic, 23, "", {"git.example.com"}, refused, "default"},
                        {kPublic, 22, "", {}, refused, "default"},
                        {kPublic, 22, "", {"git.example.com", "ads.cdn.example.net"}, refused, "deny[0]"},
                        {kPublic, 5432, "", {}, relayed, "allow[4]"},
                        {"203.0.113.128", 5432, "", {}, refused, "default"},
                        {"198.51.100.7", 123, "", {}, refused, "default"}});
}

TEST(Decision, UdpNeedsAnAddressRule) {
  constexpr Transport udp = Transport::udp;
  expect_rows(kPolicy, {{kPublic, 5432, "", {}, relayed, "allow[4]", udp},
                        {"198.51.100.7", 123, "", {}, relayed, "allow[5]", udp},
                        {"198.51.100.7", 443, "", {}, refused, "quic", udp},
                        {kPublic, 22, "", {"git.example.com"}, refused, "default", udp},
                        {kPublic, 80, "", {"api.example.com"}, refused, "default", udp}});
  expect_rows(R"({"default": "allow"})", {{kPublic, 123, "", {}, refused, "default", udp}});
}

TEST(Decision, DenialsComeBeforeEveryAllowance) {
  expect_rows(kPolicy, {named("ads.cdn.example.net", 443, refused, "deny[0]"),
                        named("ads.cdn.example.net", 5432, refused, "deny[0]"),
                        named("api.example.com", 443, refused, "deny[1]", "203.0.113.66"),
                        named("api.example.com", 443, refused, "deny[1]", "::ffff:203.0.113.66"),
                        named("a.cdn.example.net", 80, refused, "deny[2]")});
}

TEST(Decision, PrivateAddressesNeedTheirOwnEntry) {
  expect_rows(kPolicy, {named("api.example.com", 443, intercepted, "allow[0]", "10.20.3.4"),
                        named("other.example.com", 443, refused, "default", "10.20.3.4"),
                        named("api.example.com", 443, refused, "private", "10.21.0.1"),
                        named("api.example.com", 443, refused, "private", "172.31.255.255"),
                        named("api.example.com", 443, intercepted, "allow[0]", "172.32.0.0"),
                        named("api.example.com", 443, refused, "private", "192.168.1.1"),
                        named("api.example.com", 443, refused, "private", "100.64.0.1"),
                        named("api.example.com", 443, refused, "private", "fd12::1"),
                        named("api.example.com", 443, refused, "private", "64:ff9b::10.21.0.1"),
                        named("other.example.com", 443, relayed, "allow[6]", "10.9.0.1"),
                        named("keyed.example.com", 443, intercepted, "allow[6]", "10.9.0.1"),
                        {"10.9.0.1", 443, "keyed.example.com", {}, relayed, "allow[6]"}});
}

TEST(Decision, NoPolicyOverridesAGuardrail) {
  for (const char* address :
       {"169.254.169.254", "::ffff:169.254.169.254", "64:ff9b::a9fe:a9fe", "64:ff9b:1::a9fe:a9fe",
        "fd00:ec2::254", "100.100.100.200", "168.63.129.16", "169.254.0.1", "fe80::1", "127.0.0.1",
        "127.255.0.3", "::1", "0.0.0.0", "0.1.2.3", "::", "224.0.0.251", "ff02::1", "255.255.255.255"}) {
    expect_rows(
        R"({"default": "allow", "allow": ["0.0.0.0/0", "::/0", "a.test"], "private": ["0.0.0.0/0", "::/0"]})",
        {named("a.test", 80, refused, "guardrail", address)});
  }
  const Flow own{.address = IpAddress::parse(kPublic).value(), .port = 5432, .is_host_address = true};
  EXPECT_EQ(decide(parse_policy(kPolicy), own).rule, "guardrail");
}

TEST(Decision, ADefaultOfAllowStillLooksForDeniedNames) {
  expect_rows(R"({"default": "allow", "deny": ["bad.test"], "private": ["10.0.0.0/8"]})",
              {named("bad.test", 8443, refused, "deny[0]"),
               named("good.test", 443, intercepted, "default"),
               named("good.test", 443, refused, "private", "10.0.0.1"),
               {kPublic, 22, "", {}, relayed, "default"}});
  expect_rows(R"({"default": "allow"})", {named("good.test", 443, relayed, "default")});
}

TEST(Lookup, LeavesTheHostOnlyForANameThatSomeRuleCouldUse) {
  const Policy policy = parse_policy(kPolicy);
  for (const char* name : {"api.example.com", "a.cdn.example.net", "mirror.example.org", "git.example.com"}) {
    EXPECT_TRUE(decide_lookup(policy, name).allowed) << name;
  }
  for (const char* name : {"ads.cdn.example.net", "x.api.example.com", "example.com", "keyed.example.com"}) {
    EXPECT_FALSE(decide_lookup(policy, name).allowed) << name;
  }
  const Policy open = parse_policy(R"({"default": "allow", "deny": ["*.bad.test"]})");
  EXPECT_TRUE(decide_lookup(open, "bad.test").allowed);
  EXPECT_FALSE(decide_lookup(open, "x.bad.test").allowed);
}

constexpr const char* kKeyed = R"({"credentials": [
  {"secret": "a", "host": "h.test", "path": "/v1", "header": "Authorization"},
  {"secret": "b", "host": "h.test", "methods": ["get", "PUT"], "header": "authorization"},
  {"secret": "c", "host": "h.test:8443", "env": "C"}]})";

TEST(Credentials, MatchByHostPortMethodAndWholeSegments) {
  using Rules = std::vector<std::size_t>;
  const std::vector<std::pair<CredentialRequest, Rules>> rows = {
      {{"h.test", 443, "GET", "/v1"}, {0}},
      {{"h.test", 443, "POST", "/v1/x?y=/../z"}, {0}},
      {{"h.test", 443, "POST", "/v10"}, {}},
      {{"h.test", 443, "GET", "/v10"}, {1}},
      {{"h.test", 443, "POST", "/V1"}, {}},
      {{"h.test", 443, "POST", "/x?/v1"}, {}},
      {{"h.test", 443, "PUT", "/v1"}, {1}},
      {{"h.test", 443, "DELETE", "/v1"}, {}},
      {{"h.test", 8443, "GET", "/a/../b"}, {2}},
      {{"x.h.test", 443, "GET", "/v1"}, {}},
      {{"h.test", 443, "POST", "/v1/a..b/.c/%2e%2ed/100%"}, {0}}};
  for (const auto& [request, rules] : rows) {
    const CredentialMatch match = match_credentials(parse_policy(kKeyed), request);
    EXPECT_EQ(match.rules, rules) << request.method << ' ' << request.path;
    EXPECT_EQ(match.refusal, "") << request.path;
  }
}

TEST(Credentials, APathThatCouldLeaveThePrefixIsRefused) {
  for (const char* path :
       {"/v1/../x", "/v1/..", "/v1/./x", "/v1/%2e%2E/x", "/v1/.%2e%2fx", "/v1/%252e%252e/x", "/v1/..%5cx",
        "/v1/a\\..\\..\\x", "/v1/..;/x", "/v1/%c0%ae%c0%ae/x", "/v1/%u002e%u002e/x",
        "/v1/%ef%bc%8e%ef%bc%8e/x", "/v1/..%00/x", "/v1/..%20/x", "/v1/.%09./x", "/v1/%%32%65./x"}) {
    const CredentialMatch match = match_credentials(parse_policy(kKeyed), {"h.test", 443, "GET", path});
    EXPECT_TRUE(match.rules.empty() && !match.refusal.empty()) << path;
  }
}

}  // namespace
}  // namespace space
