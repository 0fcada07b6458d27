#include <gtest/gtest.h>

#include "common/error.h"
#include "policy/policy.h"

namespace space {
namespace {

std::string allowing(const std::string& entry) { return R"({"allow": [")" + entry + "\"]}"; }

std::string keyed(const std::string& members) {
  return R"({"credentials": [{"secret": "s", "host": "h.test", )" + members + "}]}";
}

TEST(Document, EntriesAsPeopleWriteThemBecomeCanonical) {
  const std::vector<std::pair<std::string, std::string>> rows = {
      {" API.Example.COM. ", "api.example.com"},
      {"https://Api.example.com/", "api.example.com:443"},
      {"HTTP://a.test:8080", "a.test:8080"},
      {"*.A.test:8443", "*.a.test:8443"},
      {"tcp://git.test:22", "tcp://git.test:22"},
      {"10.1.2.3/8", "10.0.0.0/8"},
      {"1.2.3.4/32:53", "1.2.3.4:53"},
      {"[2001:DB8::/32]:443", "[2001:db8::/32]:443"},
      {"2001:db8::1", "2001:db8::1"},
      {"::ffff:10.0.0.0/104", "10.0.0.0/8"},
      {"udp://1.2.3.4", "udp://1.2.3.4"},
      {"_srv.xn--bcher-kva.test", "_srv.xn--bcher-kva.test"}};
  for (const auto& [given, canonical] : rows)
    EXPECT_EQ(parse_policy(allowing(given)).allow.at(0).text(), canonical);
}

TEST(Document, ByteOrderMarkAndCarriageReturnsChangeNothing) {
  EXPECT_EQ(parse_policy("\xef\xbb\xbf{\r\n\"allow\": [\"a.test\"]\r\n}\r\n"),
            parse_policy(allowing("a.test")));
}

TEST(Document, ADeniedUrlDeniesItsHostOnEveryPort) {
  EXPECT_EQ(parse_policy(R"({"deny": ["https://bad.test/"]})"), parse_policy(R"({"deny": ["bad.test"]})"));
}

TEST(Document, ExpiryIsATimeOrCountsFromNow) {
  const std::vector<std::pair<std::string, std::int64_t>> rows = {
      {"2030-01-01T00:00:00Z", 1893456000}, {"2030-01-01 02:00:00.5+02:00", 1893456000}, {"15m", 1000 + 900}};
  for (const auto& [text, seconds] : rows) {
    const Policy policy = parse_policy(keyed(R"("env": "E", "expires": ")" + text + '"'), "p", 1000);
    EXPECT_EQ(policy.credentials.at(0).expires_unix_seconds, seconds) << text;
    EXPECT_EQ(parse_policy(format_policy(policy)), policy);
  }
}

TEST(Document, AFaultIsNamedByItsLineOrField) {
  const std::vector<std::array<std::string, 3>> rows = {
      {"", "p: ", "empty"},
      {"{\n\"allow\": [\"a.test\",]\n}", "line 2", "]"},
      {"[]", "p: ", "expected an object"},
      {R"({"alow": []})", "alow", "unknown key"},
      {R"({"deny": [], "deny": []})", "deny", "twice"},
      {R"({"default": "permit"})", "default", "\"allow\" or \"deny\""},
      {R"({"allow": "a.test"})", "allow", "array"},
      {R"({"allow": ["a.test", 443]})", "allow[1]", "string"},
      {R"({"private": ["a.test"]})", "private[0]", "not a network"},
      {R"({"no_intercept": ["10.0.0.1"]})", "no_intercept[0]", "host name"},
      {allowing(""), "allow[0]", "not a host name"},
      {allowing("*"), "allow[0]", "default"},
      {allowing("a.*.test"), "allow[0]", "first label"},
      {allowing(".a.test"), "allow[0]", "*.a.test"},
      {allowing("https://a.test/v1"), "allow[0]", "has a path"},
      {allowing("https://user:hunter2@a.test"), "allow[0]", "user@"},
      {allowing("a.test:0"), "allow[0]", "port"},
      {allowing("a.test:65536"), "allow[0]", "port"},
      {allowing("tcp://a.test"), "allow[0]", "needs a port"},
      {allowing("udp://a.test:123"), "allow[0]", "address rule"},
      {allowing("ssh://a.test"), "allow[0]", "tcp://"},
      {allowing("10.0.0.0/33"), "allow[0]", "network"},
      {allowing("127.1"), "allow[0]", "not a host name"},
      {allowing("0x7f000001"), "allow[0]", "not a host name"},
      {allowing("b\u00fccher.test"), "allow[0]", "xn--"},
      {R"({"credentials": [{"host": "h.test", "env": "E"}]})", "credentials[0].secret", "missing"},
      {R"({"credentials": [{"secret": "../x", "host": "h.test", "env": "E"}]})", "secret",
       "name of a secret"},
      {R"({"credentials": [{"secret": "s", "host": "*.h.test", "env": "E"}]})", "host", "exact"},
      {keyed(R"("path": "/")"), "credentials[0]", "either"},
      {keyed(R"("env": "E", "header": "H")"), "credentials[0]", "either"},
      {keyed(R"("env": "E", "value": "hunter2")"), "credentials[0].value", "unknown key"},
      {keyed(R"("env": "1E")"), ".env", "variable"},
      {keyed(R"("env": "E", "port": 80)"), "credentials[0]", "TLS"},
      {keyed(R"("env": "E", "path": "/a/../b")"), ".path", "dot segment"},
      {keyed(R"("env": "E", "path": "/a/*")"), ".path", "prefix"},
      {keyed(R"("env": "E", "methods": [])"), ".methods", "empty"},
      {keyed(R"("env": "E", "max_uses": -1)"), ".max_uses", "negative"},
      {keyed(R"("env": "E", "expires": "2030-01-01")"), ".expires", "zone"},
      {keyed(R"("env": "E", "expires": "2030-02-30T00:00:00Z")"), ".expires", "zone"},
      {keyed(R"("env": "E", "max_uses": null)"), ".max_uses", "null"},
      {keyed(R"("header": "H", "format": "Bearer\u00a0{}")"), ".format", "no-break"},
      {keyed(R"("header": "Host")"), ".header", "routes"},
      {keyed(R"("header": "H", "format": "Bearer hunter2")"), ".format", "{}"},
      {keyed(R"("header": "H", "format": "{}\r\nX: y")"), ".format", "control"},
      {keyed(R"("header": ")" + std::string(200, 'H') + '"'), ".header", "longer"}};
  for (const auto& [text, where, cause] : rows) {
    try {
      parse_policy(text, "p");
      ADD_FAILURE() << "accepted: " << text;
    } catch (const Error& error) {
      const std::string message = error.what();
      EXPECT_EQ(error.code(), Exit::usage) << message;
      EXPECT_NE(message.find(where), std::string::npos) << message;
      EXPECT_NE(message.find(cause), std::string::npos) << message;
      EXPECT_EQ(message.find("hunter2"), std::string::npos) << message;
    }
  }
}

}  // namespace
}  // namespace space
