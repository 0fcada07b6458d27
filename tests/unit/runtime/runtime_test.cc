#include <gtest/gtest.h>

#include "common/error.h"
#include "space-runtime/config.h"
#include "space-runtime/egress.h"
#include "space-runtime/resources.h"
#include "space-runtime/state.h"

namespace space::runtime {
namespace {

Json json(std::string_view text) { return Json::parse(text, "config.json"); }

TEST(Machine, HasRoomForThePodsLimitsAndTheGuestsKernel) {
  const Settings none = [](const std::string&) { return std::nullopt; };
  const auto mebibytes = [&](std::int64_t limit, bool covers_all) {
    return machine_for({.memory_bytes = limit * static_cast<std::int64_t>(kMiB), .covers_all = covers_all},
                       none)
               .memory_bytes /
           kMiB;
  };
  EXPECT_EQ(mebibytes(0, true), 512);
  EXPECT_EQ(mebibytes(32, true), 256);
  EXPECT_EQ(mebibytes(1024, true), 1280);
  EXPECT_EQ(mebibytes(64, false), 768);
  EXPECT_EQ(machine_for({.cpu_quota_us = 10'000}, none).cpus, 1);
}

TEST(Cgroup, IsFoundUnderEitherDriver) {
  const auto path = [](const char* given) {
    return cgroup_of(Json::object({{"linux", Json::object({{"cgroupsPath", given}})}}), "id", false);
  };
  EXPECT_EQ(path("/docker//a/"), "docker/a");
  EXPECT_EQ(path(""), "space-runtime/id");
  EXPECT_EQ(path("pods-best-p1.slice:cri:a"), "pods.slice/pods-best.slice/pods-best-p1.slice/cri-a.scope");
  EXPECT_THROW(path("/"), Error);
  EXPECT_THROW(path("/a/../.."), Error);
}

TEST(Namespaces, OfCgroupsAndTimeAreTheGuestsOwnAnyway) {
  const Json config =
      json(R"({"linux": {"namespaces": [{"type": "pid"}, {"type": "network"}, {"type": "mount"},
      {"type": "uts"}, {"type": "ipc", "path": "/proc/7/ns/ipc"}, {"type": "cgroup"}, {"type": "time"}]}})");
  EXPECT_EQ(Namespaces::of(config).shared.begin()->first, 7);
}

TEST(Annotations, AddToTheNodesPolicyHoweverTheyAreSpaced) {
  const NodePolicy node{parse_policy(R"({"allow": ["a.test"]})"), parse_policy(R"({"allow": ["*.b.test"]})")};
  const Policy policy =
      policy_for({{"space/allow", " X.b.test,\r\ny.b.test\n"}, {"space/secrets", "PUT,GET:KEY@a.test\n"}},
                 {"ci", "pod"}, node);
  EXPECT_EQ(policy.allow, parse_policy(R"({"allow": ["a.test", "x.b.test", "y.b.test"]})").allow);
  EXPECT_EQ(policy.credentials.at(0).secret, "ci/KEY");
}

TEST(Annotations, CannotReachByAddressWhatTheNodeDeniesByName) {
  const StringMap wanted{{"space/allow", "203.0.113.7"}};
  EXPECT_NO_THROW(policy_for(wanted, {}, {{}, {.allow_by_default = true}}));
  EXPECT_THROW(policy_for(wanted, {}, {parse_policy(R"({"deny": ["a.test"]})"), {.allow_by_default = true}}),
               Error);
}

TEST(NameServers, AreTheNodesOrThoseThatEveryPodMayReach) {
  const NodePolicy node{parse_policy(R"({"allow": ["udp://10.96.0.10:53"]})"), {.allow_by_default = true}};
  const auto check = [&](const char* text) { check_name_servers(text, "nameserver 192.0.2.1\n", node); };
  EXPECT_NO_THROW(check("search a.test\nnameserver 10.96.0.10\nnameserver 192.0.2.1\n"));
  EXPECT_THROW(check("nameserver 10.96.0.10\n\tnameserver\t203.0.113.9"), Error);
  EXPECT_THROW(check("nameserver 10.96.0.10,203.0.113.9"), Error);
}

TEST(Formats, AContainersStateOfVersionOneOpens) {
  const Container container = Container::load(FIXTURES, "v2");
  EXPECT_EQ(container.cgroup, "docker/app");
  EXPECT_EQ(container.status(), Status::stopped);
  EXPECT_EQ(container.process, 1);
}

}  // namespace
}  // namespace space::runtime
