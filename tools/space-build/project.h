// What a build is made from.
#pragma once

#include <optional>
#include <string>

#include "common/json.h"
#include "space-build/dockerignore.h"

namespace space {

struct BuildOptions {
  StringMap arguments;
  std::optional<std::string> target;
};

class Project {
 public:
  // `dockerfile` is a path, or "-". Without a `context` that is its directory.
  Project(const std::string& dockerfile, const std::optional<std::string>& context, BuildOptions options);
  // What packed() gave on another machine, with the archive in a file. Its content is not read here.
  Project(const Json& packed, std::string archive, const std::string& archive_digest);

  // The Dockerfile, for people.
  const std::string& origin() const { return origin_; }
  // Equal keys mean equal input, apart from base images. It reads the whole context.
  std::string key() const;
  // Writes the builder's input into `directory`, and returns the key of just that, whatever has changed
  // since.
  std::string pack(const std::string& directory) const;

  // Writes the context to `archive`, and returns the rest.
  Json packed(const std::string& archive) const;

 private:
  std::string key_with(const std::string& context_digest) const;

  std::string origin_;
  std::string dockerfile_;
  std::string context_;  // a directory, or with a digest an archive
  std::optional<std::string> digest_;
  BuildOptions options_;
  std::string ignore_text_;
  std::optional<DockerIgnore> ignore_;
};

}  // namespace space
