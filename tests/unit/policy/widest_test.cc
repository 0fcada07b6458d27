#include "policy/widest.h"

#include <gtest/gtest.h>

#include "common/error.h"

namespace space {
namespace {

struct Case {
  const char* widest;
  const char* wanted;
  bool is_within;
};

constexpr const char* kPublic = R"({"default": "allow"})";
constexpr const char* kSome = R"({"allow": ["*.a.test", "tcp://b.test:22", "tcp://10.1.0.0/16:5432"]})";
constexpr const char* kAllBut = R"({"default": "allow", "deny": ["bad.test"]})";

constexpr auto kCases = std::to_array<Case>({
    {kPublic, kPublic, true},
    {kPublic, R"({"allow": ["tcp://a.test:22", "203.0.113.0/24"], "no_intercept": ["a.test"]})", true},
    {kPublic, R"({"allow": ["10.0.0.1"]})", false},
    {kPublic, R"({"allow": ["0.0.0.0/0"]})", false},
    {kPublic, R"({"allow": ["8.0.0.0/6"]})", false},
    {kPublic, R"({"allow": ["::/0"]})", false},
    {kPublic, R"({"allow": ["::ffff:10.0.0.1"]})", false},
    {kPublic, R"({"private": ["10.0.0.0/8"]})", false},
    {R"({"private": ["10.0.0.0/8"]})", R"({"private": ["10.2.0.0/16"]})", true},
    {kSome, "{}", true},
    {kSome, kPublic, false},
    {kSome, R"({"allow": ["x.a.test", "*.y.a.test", "x.a.test:443", "b.test:22"]})", true},
    {kSome, R"({"allow": ["a.test"]})", false},
    {kSome, R"({"allow": ["xa.test"]})", false},
    {kSome, R"({"allow": ["x.a.test:8443"]})", false},
    {kSome, R"({"allow": ["tcp://x.a.test:443"]})", false},
    {kSome, R"({"allow": ["x.a.test"], "no_intercept": ["x.a.test"]})", false},
    {kSome, R"({"allow": ["tcp://10.1.2.3:5432"]})", true},
    {kSome, R"({"allow": ["10.1.2.3:5432"]})", false},
    {kSome, R"({"allow": ["tcp://10.0.0.0/8:5432"]})", false},
    {kAllBut, R"({"allow": ["good.test"]})", true},
    {kAllBut, R"({"allow": ["203.0.113.1"]})", false},
    {kAllBut, R"({"default": "allow", "no_intercept": ["good.test"]})", false},
});

TEST(Widest, APolicyIsWithinItOrRefused) {
  for (const Case& each : kCases) {
    SCOPED_TRACE(std::string(each.wanted) + " within " + each.widest);
    const Policy wanted = parse_policy(each.wanted);
    const Policy widest = parse_policy(each.widest);
    if (each.is_within) {
      EXPECT_EQ(held_within(wanted, widest).allow, wanted.allow);
    } else {
      EXPECT_THROW(held_within(wanted, widest), Error);
    }
  }
}

TEST(Widest, ItsDenialsAreAddedOnce) {
  const Policy widest = parse_policy(kAllBut);
  const Policy held = held_within(parse_policy(R"({"allow": ["bad.test"]})"), widest);
  EXPECT_FALSE(decide_lookup(held, "bad.test").allowed);
  EXPECT_EQ(held_within(held, widest).deny, widest.deny);
}

}  // namespace
}  // namespace space
