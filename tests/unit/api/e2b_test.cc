#include <gtest/gtest.h>

#include "front/e2b/account.h"
#include "front/e2b/connect.h"
#include "front/e2b/multipart.h"
#include "front/e2b/network.h"

namespace space::api::e2b {
namespace {

using Parts = std::vector<std::pair<std::string, std::string>>;

Source in_pieces(std::string_view text, std::size_t size) {
  return [=]() mutable {
    const std::string_view piece = text.substr(0, size);
    text.remove_prefix(piece.size());
    return piece;
  };
}

Parts parts_of(std::string_view body, std::size_t size) {
  Multipart reader(R"(multipart/form-data; charset=utf-8; Boundary="edge")", in_pieces(body, size));
  Parts parts;
  while (const auto disposition = reader.next_part()) {
    parts.emplace_back(parameter_of(*disposition, "filename").value_or(""), "");
    for (std::string_view piece; !(piece = reader.read()).empty();) parts.back().second += piece;
  }
  return parts;
}

TEST(Multipart, GivesTheSamePartsHoweverTheBodyIsCut) {
  const std::string large = std::string(200'000, 'x') + "\r\n--edg";
  const std::string body =
      "preamble\r\n--edge\r\ncontent-disposition: form-data; name=\"filename=\"; "
      "filename=\"a;\\\"b\\c\"\r\n\r\n" +
      large + "\r\n--edge \r\nContent-Disposition: form-data; filename=plain\r\nA: b\r\n\r\n\r\n--edge--";
  for (const std::size_t size : {1, 7, 65'536, 1'000'000})
    EXPECT_EQ(parts_of(body, size), (Parts{{"a;\"b\\c", large}, {"plain", ""}})) << size;
  for (const std::size_t missing : {1, 9, 100, 200'000})
    EXPECT_THROW(parts_of(body.substr(0, body.size() - missing), 4096), Error) << missing;
}

TEST(Connect, RefusesAMessageThatIsCutShortOrCompressed) {
  using namespace std::literals;
  MessageReader whole(in_pieces("\0\0\0\0\2{}\0\0\0\0\1"
                                "7"sv,
                                1),
                      [](std::size_t) {});
  EXPECT_EQ(whole.next(), Json::object());
  EXPECT_EQ(whole.next(), Json(7));
  EXPECT_FALSE(whole.next());
  for (const std::string_view body : {"\0\0"sv, "\0\0\0\0\3{}"sv, "\0\x7f\0\0\0"sv, "\1\0\0\0\2{}"sv})
    EXPECT_THROW(MessageReader(in_pieces(body, 2), [](std::size_t) {}).next(), Error);
}

TEST(Account, ResolvesFromHome) {
  const Account account{"user", "/home/user"};
  for (const auto& [given, whole] : Parts{{"", "/home/user"},
                                          {"~", "/home/user"},
                                          {"~/a/", "/home/user/a"},
                                          {"~a", "/home/user/~a"},
                                          {"../../..", "/"},
                                          {"//a/./b//../c", "/a/c"},
                                          {"//", "/"}})
    EXPECT_EQ(account.resolve(given), whole) << given;
}

bool allows(std::string_view network, const std::string& address) {
  const Policy policy = Egress::of(Json::parse(network, "network"), true, {.allow_by_default = true}).policy;
  return decide(parse_policy(format_policy(policy)),
                {.address = IpAddress::parse(address).value(), .port = 443})
      .allowed;
}

TEST(Egress, AnAllowedAddressBeatsADeniedOne) {
  const char* const network =
      R"({"denyOut": ["203.0.113.0/24"], "allowOut": ["203.0.113.9", "203.0.113.64/27"]})";
  for (int last = 0; last < 256; ++last)
    EXPECT_EQ(allows(network, "203.0.113." + std::to_string(last)), last == 9 || last / 32 == 2) << last;
  EXPECT_TRUE(allows(network, "198.51.100.1"));
  EXPECT_TRUE(allows(R"({"denyOut": ["0.0.0.0/0"], "allowOut": ["0.0.0.0/0"]})", "203.0.113.1"));
  EXPECT_FALSE(allows(R"({"allowOut": ["0.0.0.0/0"]})", "10.0.0.1"));
  EXPECT_FALSE(allows(R"({"denyOut": ["0.0.0.0/0"]})", "2001:db8::1"));
  EXPECT_THROW(allows(R"({"denyOut": ["203.0.113.0/24"], "allowOut": ["example.org"]})", "203.0.113.1"),
               Error);
}

TEST(Egress, RefusesRulesThatWouldMultiply) {
  Json holes = Json::array();
  for (int number = 0; number < 1000; ++number) holes.push("2001:" + std::to_string(number) + "::1");
  const Json network =
      Json::object({{"denyOut", std::vector<std::string>(1000, "::/0")}, {"allowOut", holes}});
  EXPECT_THROW(Egress::of(network, true, {}), Error);
}

}  // namespace
}  // namespace space::api::e2b
