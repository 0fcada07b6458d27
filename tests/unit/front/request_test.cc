// What becomes of a request: its framing, its names, its headers.
#include <gtest/gtest.h>

#include "common/base64.h"
#include "front/credentials/placement.h"
#include "front/http/request_checks.h"
#include "front/http/stripped_headers.h"
#include "http1/http1_parser.h"

namespace space::front {
namespace {

using namespace std::string_literals;
using gateway::Endpoint;
using gateway::Traffic;

// "body|trailers|rest of the input", "incomplete", or the status of the refusal.
std::string parse(std::string_view text, std::size_t piece_size) {
  Http1Parser parser(Http1Parser::Expect::request);
  Buffer input;
  Body body;
  bool has_head = false;
  for (std::size_t at = 0; at < text.size(); at += piece_size) {
    input.append(text.substr(at, piece_size));
    has_head = has_head || parser.read_head(input);
    if (has_head && !body.ended) parser.read_body(input, body);
    if (parser.error()) return std::to_string(parser.error()->status);
  }
  if (!body.ended) return "incomplete";
  return cat(body.bytes.view(), '|', body.trailers.empty() ? "" : body.trailers[0].value, '|', input.view());
}

TEST(Framing, IsUnambiguousOrRefusedHoweverTheBytesArrive) {
  const std::string post = "POST / HTTP/1.1\r\nHost: a.test\r\n";
  const std::string chunked = post + "Transfer-Encoding: chunked\r\n\r\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {post + "\r\nnext", "||next"},
      {"\r\n" + post + "Empty:\r\n\r\n", "||"},
      {post + "Content-Length: 3\r\n\r\nabcnext", "abc||next"},
      {post + "Content-Length: 3\r\n\r\nab", "incomplete"},
      {chunked + "0\r\n\r\n", "||"},
      {chunked + "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nSum: 9\r\n\r\nnext", "abc|9|next"},
      {"GET / HTTP/1.0\r\n\r\n", "||"},
      {"GET / HTTP/1.1\r\n\r\n", "400"},
      {post + "Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding: chunked\r\nContent-Length: 3\r\n\r\n", "400"},
      {post + "Transfer-Encoding: identity\r\nContent-Length: 3\r\n\r\n", "400"},
      {post + "Content-Length: 3\r\nContent-Length: 4\r\n\r\n", "400"},
      {post + "Content-Length: 3\r\nContent-Length: 3\r\n\r\n", "400"},
      {post + "Content-Length: 3, 3\r\n\r\n", "400"},
      {post + "Content-Length: +3\r\n\r\n", "400"},
      {post + "Content-Length: 18446744073709551619\r\n\r\n", "400"},
      {post + "Transfer-Encoding: gzip, chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding: xchunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding : chunked\r\n\r\n", "400"},
      {post + "Transfer-Encoding:\r\n chunked\r\n\r\n", "400"},
      {post + "A: b\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {post + "A: b\rc\r\n\r\n", "400"},
      {post + "A: b\0c\r\n\r\n"s, "400"},
      {"POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n", "400"},
      {chunked + "0x3\r\nabc\r\n0\r\n\r\n", "400"},
      {chunked + "2\r\nabc\r\n0\r\n\r\n", "400"},
      {chunked + "10000000000000003\r\nabc\r\n0\r\n\r\n", "400"},
      {post + "A: " + std::string(60000, 'a') + "\r\n\r\n", "||"},
      {post + "A: " + std::string(40000, 'a') + "\r\nB: " + std::string(40000, 'b') + "\r\n\r\n", "431"},
      {"GET /" + std::string(70000, 'a'), "431"},
      {chunked + "1;" + std::string(70000, 'a'), "431"},
  };
  for (const auto& [text, expected] : cases) {
    for (const std::size_t piece_size : {1U, 2U, 7U, 1000000U}) {
      EXPECT_EQ(parse(text, piece_size), expected) << text.substr(0, 120) << " in pieces of " << piece_size;
    }
  }
}

struct NameCase {
  std::string sni;  // empty for plain HTTP
  std::string target;
  std::string authority;
  std::vector<std::string> hosts;
  std::string expected;  // the name that the policy is asked about, or the status of the refusal
  std::string method = "GET";
};

std::string outcome(const NameCase& given) {
  Request request{.method = given.method, .target = given.target, .authority = given.authority};
  for (const std::string& host : given.hosts) request.headers.push_back({"Host", host});
  const auto result =
      check_request(request, {0xcb00710a, 443, given.sni.empty() ? Traffic::http : Traffic::tls, given.sni});
  const auto* refusal = std::get_if<Refusal>(&result);
  return refusal != nullptr ? std::to_string(refusal->status) : std::get<Endpoint>(result).name;
}

TEST(Names, MustAllAgree) {
  const std::vector<NameCase> cases = {
      {"a.test", "/", "", {"A.Test.:443"}, "a.test"},
      {"a.test", "HTTPS://a.test?q", "", {"a.test"}, "a.test"},
      {"a.test", "//b.test/", "a.test", {"a.test"}, "a.test"},
      {"a.test", "*", "a.test", {}, "a.test", "OPTIONS"},
      {"a.test", "/", "", {}, "a.test"},
      {"", "/", "", {"b.test"}, "b.test"},
      {"", "/", "", {"203.0.113.10"}, ""},
      {"a.test", "/", "", {"b.test"}, "403"},
      {"a.test", "/", "b.test", {}, "403"},
      {"a.test", "/", "a.test", {"b.test"}, "403"},
      {"a.test", "/", "", {"a.test:8443"}, "403"},
      {"a.test", "/", "", {"203.0.113.10"}, "403"},
      {"a.test", "/", "", {""}, "403"},
      {"a.test", "https://b.test/", "", {"a.test"}, "403"},
      {"a.test", "https://a.test@b.test/", "", {"a.test"}, "403"},
      {"a.test", "https://a.test:443@b.test/", "", {"a.test"}, "403"},
      {"a.test", "https://a.test\\.b.test/", "", {"a.test"}, "403"},
      {"", "http://b.test/", "", {"a.test"}, "403"},
      {"", "/", "", {"a.test, b.test"}, "403"},
      {"", "/", "", {"203.0.113.11"}, "403"},
      {"a.test", "a.test:443", "", {"a.test"}, "403", "CONNECT"},
      {"a.test", "/", "", {"a.test", "a.test"}, "400"},
      {"a.test", "ftp://a.test/", "", {"a.test"}, "400"},
      {"a.test", "@b.test/", "", {"a.test"}, "400"},
      {"a.test", "/ HTTP/1.1", "a.test", {}, "400"},
      {"a.test", "/", "a.test", {}, "400", "GET /x"},
  };
  for (const NameCase& given : cases)
    EXPECT_EQ(outcome(given), given.expected) << "row " << &given - cases.data();
}

TEST(Headers, ThatRouteOrDescribeOneHopAreStripped) {
  const Headers kept = {{"Fastly-Key", "k"}, {"X-Forwarded-For", "f"}, {"X-Hosting", "h"}, {"Trailer", "t"}};
  Headers headers = kept;
  for (const char* name : {"Fastly-Host", "FASTLY-FF", "X-Forwarded-Host", "x_forwarded_host", "Forwarded",
                           "Host", "X-Original-URL", "Upgrade", "Transfer_Encoding", "Named"}) {
    headers.push_back({name, "v"});
  }
  headers.push_back({"Connection", "close, named"});
  strip_hop_headers(headers);
  strip_routing_headers(headers);
  EXPECT_EQ(headers, kept);
}

const gateway::CredentialOffer kHeaderStyle{.rule = {.header = "Authorization", .format = "Bearer {}"}};
const gateway::CredentialOffer kPlaceholderStyle{.rule = {.env = "KEY"}, .placeholder = "STAND-IN"};

Request with_headers(Headers headers) { return {.headers = std::move(headers)}; }

TEST(Credentials, AHeaderRuleReplacesWhatTheGuestSent) {
  Request sent = with_headers({{"authorization", "one"}, {"Accept", "*/*"}, {"AUTHORIZATION", "two"}});
  ASSERT_TRUE(apply_credential(kHeaderStyle, "key", sent));
  EXPECT_EQ(sent.headers, (Headers{{"Accept", "*/*"}, {"Authorization", "Bearer key", true}}));
}

TEST(Credentials, APlaceholderIsSwappedInPlainAndInsideBasic) {
  for (const std::string user : {"", "a", "ab"}) {
    Request sent = with_headers(
        {{"X-Key", "token STAND-IN;"}, {"Authorization", "basic " + base64_encode(user + ":STAND-IN")}});
    ASSERT_TRUE(wants_credential(kPlaceholderStyle, with_headers({sent.headers[1]})));
    ASSERT_TRUE(apply_credential(kPlaceholderStyle, "key", sent));
    EXPECT_EQ(sent.headers, (Headers{{"X-Key", "token key;", true},
                                     {"Authorization", "Basic " + base64_encode(user + ":key"), true}}));
  }
}

TEST(Credentials, AreNotSpentOnARequestThatDoesNotCallForThem) {
  EXPECT_FALSE(wants_credential(kPlaceholderStyle, with_headers({{"Authorization", "Basic !!"}})));
  EXPECT_FALSE(wants_credential(kHeaderStyle, with_headers({{"X-HTTP-Method-Override", "DELETE"}})));
  EXPECT_TRUE(wants_credential(kHeaderStyle, with_headers({{"X-HTTP-Method-Override", "GET"}})));
}

TEST(Credentials, CannotAddAHeader) {
  Request sent;
  EXPECT_FALSE(apply_credential(kHeaderStyle, "key\r\nHost: b.test", sent));
  EXPECT_TRUE(sent.headers.empty());
}

TEST(Credentials, CannotAddAParameterOrEndThePath) {
  EXPECT_EQ(wire_form({.env = "KEY", .query = "key"}, "a&b=c d#"), "a%26b%3Dc%20d%23");
  EXPECT_EQ(wire_form({.path = "/bot{}", .env = "KEY"}, "12:a/b?c d#"), "12:a/b%3Fc%20d%23");
}

}  // namespace
}  // namespace space::front
