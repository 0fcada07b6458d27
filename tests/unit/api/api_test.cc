#include <gtest/gtest.h>

#include "api_wire/served_verbs.h"
#include "common/report.h"
#include "front/quotas.h"

namespace space::api {
namespace {

using Words = std::vector<std::string>;

Words line_of(std::string_view verb, std::string_view arguments) {
  return find_served_verb(verb)->command_line(Json::parse(arguments, "the request"));
}

TEST(ServedVerbs, AValueStaysInTheWordOfItsOption) {
  EXPECT_EQ(line_of("fork", R"({"label": ["--a", "b c"], "count": 2, "quiet": false, "names": ["dev"]})"),
            (Words{"space", "fork", "dev", "--count=2", "--label=--a", "--label=b c"}));
}

TEST(ServedVerbs, NothingBecomesAnOptionThatTheTableLacks) {
  for (const char* arguments : {R"({"names": ["--idle"]})", R"({"names": ["-"]})", R"({"names": [""]})",
                                R"({"idle": "0"})", R"({"names": ["a\u0000"]})", R"({"input": {}})"}) {
    EXPECT_THROW(line_of("suspend", arguments), Error) << arguments;
  }
}

TEST(Quota, HoldsForEachPeerAndForAllUntilAPlaceIsGivenUp) {
  Quota quota(2, 3);
  std::vector places{quota.take("a"), quota.take("a")};
  EXPECT_FALSE(quota.take("a"));
  places.push_back(quota.take("b"));
  EXPECT_EQ(quota.taken(), 3U);
  EXPECT_FALSE(quota.take("c"));
  places.front().reset();
  EXPECT_TRUE(quota.take("a"));
}

TEST(RateLimit, AllowsABurstAndThenTheRate) {
  RateLimit limit(10, 5);
  const auto allowed_at = [&, start = RateLimit::Clock::now()](const char* peer,
                                                               std::chrono::milliseconds time) {
    int count = 0;
    while (limit.allows(peer, start + time)) ++count;
    return count;
  };
  EXPECT_EQ(allowed_at("a", 0ms), 5);
  EXPECT_EQ(allowed_at("b", 0ms), 5);
  EXPECT_EQ(allowed_at("a", 250ms), 2);
  EXPECT_EQ(allowed_at("a", 1h), 5);
}

TEST(ErrorMarks, AreTakenOutHoweverTheBytesArrive) {
  ErrorMarks marks;
  std::string text;
  for (const char& byte : std::string_view("a\n\x1e\t3\tdev\tgone\t\nb\n\x1e\t4\t\tlater\t\n"))
    text += marks.take_out({&byte, 1});
  EXPECT_EQ(text, "a\nb\n");
  EXPECT_EQ(marks.first_error().value().code(), Exit::not_found);
  EXPECT_STREQ(marks.first_error().value().what(), "dev: gone");
}

}  // namespace
}  // namespace space::api
