#include <gtest/gtest.h>
#include <unistd.h>

#include <set>

#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "common/units.h"
#include "image_tools/archive_reader.h"
#include "space-build/context.h"
#include "space-build/conversation.h"
#include "space-build/project.h"

namespace space {
namespace {

using Strings = std::vector<std::string>;
using namespace std::string_literals;

bool excludes(std::string_view rules, std::string_view path) {
  const std::vector<std::string_view> names = split(path, '/');
  return DockerIgnore(rules, "rules").excludes(Strings(names.begin(), names.end()));
}

TEST(DockerIgnore, MatchesAsDockerDoes) {
  const struct {
    const char* rules;
    const char* path;
    bool excluded;
  } cases[] = {
      {".env", ".env", true},
      {".env", "sub/.env", false},
      {"**/.env", ".env", true},
      {"**/.env", "a/b/.env", true},
      {"**.log", "a/b.log", true},
      {"*/temp*", "dir/temporary.txt", true},
      {"*/temp*", "temporary.txt", false},
      {"temp?", "tempa", true},
      {"[a-c].txt", "b.txt", true},
      {"/dist/", "dist/a/b", true},
      {"./a/../b", "b", true},
      {"a/**", "a", false},
      {"a/**", "a/b", true},
      {".", "a", false},
      {"#a", "#a", false},
      {"*.md\n!README.md", "README.md", false},
      {"!README.md\n*.md", "README.md", true},
      {"*\n! src", "src/main.c", false},
      {"dir\n!dir/keep", "dir/keep", false},
      {"dir\n!dir/keep", "dir/other", true},
      {"\xef\xbb\xbf.env \r\n\r\nb\r\n", ".env", true},
      {"a\rb\r", "b", true},
  };
  for (const auto& each : cases)
    EXPECT_EQ(excludes(each.rules, each.path), each.excluded) << each.rules << " for " << each.path;
}

TEST(DockerIgnore, RefusesUtf16) { EXPECT_THROW(DockerIgnore("\xff\xfe.\0e\0"s, "rules"), Error); }

class InScratch : public testing::Test {
 protected:
  ~InScratch() override { remove_tree(top_); }

  std::string path(std::string_view name) const { return cat(top_, '/', name); }
  void write(std::string_view name, std::string_view text = "", mode_t mode = 0644) const {
    make_directories(parent_of(path(name)));
    replace_file(path(name), text, Durability::crash, mode);
  }

 private:
  std::string top_ = cat(testing::TempDir(), "space-build-", random_id());
};

class Context : public InScratch {
 protected:
  Strings packed(std::string_view rules) const {
    const DockerIgnore ignore(rules, "rules");
    EXPECT_EQ(pack_context(path("app"), ignore, path("tar")), context_digest(path("app"), ignore));
    Strings names;
    for (auto reader = ArchiveReader::of_file(path("tar"), "tar"); reader.next();)
      names.push_back(reader.path());
    return names;
  }
  std::string key(const BuildOptions& options = {}) const {
    return Project(path("app/Dockerfile"), std::nullopt, options).key();
  }
};

TEST_F(Context, HoldsOnlyWhatIsLeftInAndTheDirectoriesAboveIt) {
  for (const char* name : {"a/b/drop", "a/b/keep.c", "a/c/drop", "d/drop", "main.c"})
    write(cat("app/", name));
  ASSERT_EQ(symlink("/etc", path("app/link").c_str()), 0);
  ASSERT_EQ(mkfifo(path("app/pipe").c_str(), 0600), 0);
  EXPECT_EQ(packed("a\nd"), (Strings{"link", "main.c"}));
  EXPECT_EQ(packed("*\n!**/*.c"), (Strings{"a/", "a/b/", "a/b/keep.c", "main.c"}));
  EXPECT_EQ(packed("*\n!a/c"), (Strings{"a/", "a/c/", "a/c/drop"}));
}

TEST_F(Context, TheKeyFollowsWhatTheBuildCanSee) {
  write("app/Dockerfile", "FROM scratch");
  write("app/.dockerignore", "*.log\nDockerfile*");
  write("app/file", "one");
  std::set keys{key()};
  write("app/file", "one");
  write("app/today.log", "new");
  EXPECT_TRUE(keys.contains(key()));

  EXPECT_TRUE(keys.insert(key({.target = "a"})).second);
  write("app/file", "two");
  EXPECT_TRUE(keys.insert(key()).second);
  write("app/file", "two", 0700);
  EXPECT_TRUE(keys.insert(key()).second);
  write("app/Dockerfile", "FROM other");
  EXPECT_TRUE(keys.insert(key()).second);
  write("app/Dockerfile.dockerignore", "file");
  EXPECT_TRUE(keys.insert(key()).second);
  write("app/file", "three");
  EXPECT_TRUE(keys.contains(key()));
}

class Builder : public InScratch {
 protected:
  Conversation begin() {
    make_directories(path(""));
    remove_file(path("image"));
    const auto find = [](const std::string& name) -> std::optional<Template> {
      if (name != "py:latest") return std::nullopt;
      return Template{.name = name, .digest = "sha256:1", .command = {.env = {{"A", "1%"}}}};
    };
    return {{.find = find,
             .send = [this](const Template& base) { said_.push_back("sent " + base.name); },
             .answer = [this](const std::string& line) { said_.push_back(line); }},
            path("image"),
            kMiB};
  }

  Strings said_;
};

TEST_F(Builder, GetsTheTemplatesThatItNames) {
  Conversation conversation = begin();
  conversation.take("find py:latest\nfind debian:13\nfind ../x:y\nsend py:latest\n");
  EXPECT_EQ(Strings(said_.begin(), said_.end() - 1), (Strings{"sha256:1", "", "", "sent py:latest"}));
  EXPECT_EQ(Json::parse(said_.back(), "answer")["Env"].strings(), Strings{"A=1%"});
  conversation.take("find unused:latest\nused py:latest\nused debian:13\nused ../x:y\n");
  EXPECT_EQ(conversation.bases(), (StringMap{{"py:latest", "sha256:1"}, {"debian:13", ""}}));
}

TEST_F(Builder, MaySendItsResultInAnyPieces) {
  const std::string image = "first\n" + std::string(20'000, '\0') + "last";
  const std::string output =
      cat(R"(settings {"Cmd":["a b"],"User":"app"})", "\nimage ", image.size(), '\n', image);
  for (const std::size_t size : {1, 7, 5000, 100'000}) {
    Conversation conversation = begin();
    for (std::size_t at = 0; at < output.size(); at += size) {
      ASSERT_FALSE(conversation.complete());
      conversation.take(std::string_view(output).substr(at, size));
    }
    ASSERT_TRUE(conversation.complete());
    EXPECT_EQ(read_file(path("image")), image);
    EXPECT_EQ(conversation.command().cmd, Strings{"a b"});
  }
}

TEST_F(Builder, IsRefusedIfItBreaksTheRules) {
  std::string many;
  for (int number = 0; number < 300; ++number) many += cat("find t", number, ":latest\n");
  for (const std::string& output :
       {"hello\n"s, "send py:latest\n"s, "find no:latest\nsend no:latest\n"s,
        "find py:latest\nfind py:latest\n"s, "find py:latest\nsend py:latest\nsend py:latest\n"s, many,
        "layout -1 2\n"s, "layout\n"s, "image 1048577\n"s, "image 2\nabc"s, "settings {\"Env\": 1}\n"s,
        "settings {\"Cmd\": [\"\\u0000\"]}\n"s, std::string(kMiB, 'x')}) {
    EXPECT_THROW(begin().take(output), Error) << output.substr(0, 60);
  }
}

}  // namespace
}  // namespace space
