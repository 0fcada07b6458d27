// Files as a release wrote them. Every later release must open them whole, so a fixture is never edited.
#include <gtest/gtest.h>

#include "common/file.h"
#include "common/text.h"
#include "machine/snapshot.h"

namespace space {
namespace {

Json fixture(const char* name) { return Json::parse(read_file(cat(FIXTURES "/", name)), name); }

// A later release may write more members.
void expect_nothing_lost(const Json& stored, const Json& rewritten) {
  if (!stored.is_object()) {
    EXPECT_EQ(rewritten.dump(), stored.dump());
    return;
  }
  for (const auto& [key, value] : stored.members()) {
    SCOPED_TRACE(key);
    if (key != "v") expect_nothing_lost(value, rewritten[key]);
  }
}

TEST(Formats, ARecordOfVersion1) {
  const Record record = Record::from_json(fixture("v1/record.json"));
  EXPECT_EQ(record.command.env.at("A"), "50%");
  EXPECT_EQ(record.limits.net_bytes_per_second, kMiB);
  EXPECT_EQ(record.snapshots.checkpoints.at("clean").snapshot, record.vm->latest);
  expect_nothing_lost(fixture("v1/record.json"), record.to_json());
}

TEST(Formats, AManifestOfVersion1) {
  const Manifest manifest = Manifest::from_json(fixture("v1/manifest.json"));
  EXPECT_EQ(manifest.machine.memory_bytes, 512 * kMiB);
  expect_nothing_lost(fixture("v1/manifest.json"), manifest.to_json());
}

}  // namespace
}  // namespace space
