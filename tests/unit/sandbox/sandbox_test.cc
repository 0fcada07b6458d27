#include <gtest/gtest.h>

#include "sandbox/descriptor.h"
#include "sandbox/lifecycle.h"
#include "vmm/platform.h"

namespace space {
namespace {

Record running_record() { return {.state = State::running, .lifecycle = {.finished = true}}; }

TEST(Lifecycle, AWakeOvertakesTheRestOfASuspend) {
  Record record = running_record();
  const Ticket suspend = begin_lifecycle(record, State::suspended);
  record.state = State::suspended;
  EXPECT_EQ(follow_lifecycle(record, suspend, Direction::down).aim, State::suspended);
  const Ticket wake = begin_lifecycle(record, State::running);
  EXPECT_GT(wake.generation, suspend.generation);
  EXPECT_THROW(follow_lifecycle(record, suspend, Direction::down), Overtaken);
  EXPECT_NO_THROW(follow_lifecycle(record, wake, Direction::up));
}

TEST(Lifecycle, ALaterSuspendDoesNotRenewAnEarlierOne) {
  Record record = running_record();
  const Ticket first = begin_lifecycle(record, State::suspended);
  begin_lifecycle(record, State::running);
  begin_lifecycle(record, State::suspended);
  EXPECT_THROW(follow_lifecycle(record, first, Direction::down), Overtaken);
}

TEST(Lifecycle, TwoWakesBothGoOn) {
  Record record{.state = State::suspended, .lifecycle = {.aim = State::suspended, .finished = true}};
  const Ticket first = begin_lifecycle(record, State::running);
  const Ticket second = begin_lifecycle(record, State::running);
  EXPECT_EQ(first.generation, second.generation);
  EXPECT_NO_THROW(follow_lifecycle(record, first, Direction::up));
}

TEST(Lifecycle, AStepTowardsThePresentStateChangesNothing) {
  Record record = running_record();
  const Json before = record.to_json();
  begin_lifecycle(record, State::running);
  EXPECT_EQ(record.to_json(), before);
}

TEST(Lifecycle, ATicketForTheOtherDirectionBeginsAnew) {
  Record record = running_record();
  record.generation = 9;
  const Ticket ticket = follow_lifecycle(record, Ticket{State::running, 1}, Direction::down);
  EXPECT_EQ(ticket.aim, State::stopped);
  EXPECT_EQ(ticket.generation, 10);
}

TEST(Descriptors, AreCutTheSameHoweverTheBytesArrive) {
  const std::string stream = "\xef\xbb\xbf{\"a\":\"}\\\"{\\\\\"}\r\n{\n  \"b\": {\"c\": 1}\n}{}\n";
  for (std::size_t piece = 1; piece <= stream.size(); ++piece) {
    DescriptorSplitter splitter;
    std::string seen;
    for (std::size_t at = 0; at < stream.size(); at += piece) {
      splitter.feed(stream.substr(at, piece));
      while (const auto descriptor = splitter.next()) seen += descriptor->dump();
    }
    splitter.finish();
    EXPECT_EQ(seen, R"({"a":"}\"{\\"}{"b":{"c":1}}{})");
  }
}

TEST(Descriptors, AnythingElseIsRefused) {
  for (const std::string& stream : std::vector<std::string>{
           "name\n", "[{}]", "{\"a\":}", "{\"a\":1", "{\"a\":\"" + std::string(2 * kMiB, 'x') + "\"}"}) {
    DescriptorSplitter splitter;
    splitter.feed(stream);
    EXPECT_THROW((splitter.next(), splitter.finish()), Error) << stream.substr(0, 20);
  }
}

TEST(Record, KeepsBytesThatAreNotText) {
  const Record record{
      .labels = {{"k\xff", "%41"}}, .command = {.env = {{"A", "\xfe\n"}}}, .vm = Vm{.frozen = true}};
  const Record read = Record::from_json(Json::parse(record.to_json().dump(), "record"));
  EXPECT_EQ(read.labels, record.labels);
  EXPECT_EQ(read.command.env, record.command.env);
  EXPECT_EQ(read.to_json(), record.to_json());
}

TEST(Record, ANameIsADnsLabel) {
  for (const char* name : {"a", "0", "a-b"}) EXPECT_NO_THROW(check_name(name));
  for (const char* name : {"", "-a", "a-", "A", "a.b", "../a", "a_b", "a\n"})
    EXPECT_THROW(check_name(name), Error) << name;
  EXPECT_THROW(check_name(std::string(64, 'a')), Error);
}

TEST(Platform, TheDifferenceIsNamed) {
  const Json taken = Json::object({{"vmm", "firecracker"}, {"vmm_version", "1.15.1"}, {"kernel", "old"}});
  EXPECT_EQ(platform_difference(taken, Json(taken).set("kernel", "new")), std::nullopt);
  EXPECT_EQ(platform_difference(taken, Json(taken).set("vmm_version", "1.16.0")),
            "it was taken with vmm_version '1.15.1', and this host has '1.16.0'");
}

}  // namespace
}  // namespace space
