#include "space-build/project.h"

#include <unistd.h>

#include <filesystem>

#include "btrfs/subvolume.h"
#include "common/error.h"
#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"
#include "common/units.h"
#include "space-build/context.h"

namespace space {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFile = 4 * kMiB;

std::string read_dockerfile(const std::string& path, const std::string& name) {
  if (path != "-" && !fs::exists(path)) throw Error(Exit::not_found, path, "no such file");
  if (path != "-" && fs::is_directory(path)) {
    throw Error(Exit::usage, path, "a directory",
                cat("use --file ", (fs::path(path) / "Dockerfile").string()));
  }
  std::string text;
  try {
    text = path == "-" ? read_all(STDIN_FILENO, kLargestFile) : read_file(path, kLargestFile);
  } catch (const Error& error) {
    throw Error(Exit::usage, name, error);
  }
  if (trim(without_bom(text)).empty()) throw Error(Exit::usage, name, "the Dockerfile is empty");
  if (text.find('\0') != std::string::npos)
    throw Error(Exit::usage, name, "holds NUL bytes, as UTF-16 does", "save it as UTF-8");
  return text;
}

// In order, so that two ways to write them make one template. Each ends with a NUL.
std::string for_buildx(const BuildOptions& options) {
  std::string text;
  for (const auto& [key, value] : options.arguments) text += cat("--build-arg=", key, '=', value, '\0');
  return options.target ? cat(text, "--target=", *options.target, '\0') : text;
}

void check_context(const std::string& path) {
  if (!fs::exists(path)) throw Error(Exit::not_found, path, "no such directory");
  if (!fs::is_directory(path)) throw Error(Exit::usage, path, "the context is not a directory");
}

}  // namespace

Project::Project(const std::string& dockerfile, const std::optional<std::string>& context,
                 BuildOptions options)
    : origin_(dockerfile == "-" ? "stdin" : dockerfile),
      dockerfile_(read_dockerfile(dockerfile, origin_)),
      options_(std::move(options)) {
  const bool is_file = dockerfile != "-" && fs::is_regular_file(dockerfile);
  context_ = context.value_or(is_file ? fs::absolute(dockerfile).parent_path().string() : ".");
  check_context(context_);

  std::string ignore_file = dockerfile + ".dockerignore";
  if (!is_file || !exists(ignore_file)) ignore_file = context_ + "/.dockerignore";
  ignore_text_ = read_if_exists(ignore_file, kLargestFile).value_or("");
  ignore_.emplace(ignore_text_, ignore_file);
}

Project::Project(const Json& packed, std::string archive, const std::string& archive_digest)
    : origin_(printable(packed["origin"].string_or("Dockerfile").substr(0, PATH_MAX))),
      dockerfile_(packed["dockerfile"].string()),
      context_(std::move(archive)),
      // One who lies about it misleads only their own later builds.
      digest_(packed["context_digest"].string_or(archive_digest)),
      options_{packed["build_args"].string_map(),
               packed.has("target") ? std::optional(packed["target"].string()) : std::nullopt},
      ignore_text_(packed["dockerignore"].string_or("")) {
  if (trim(without_bom(dockerfile_)).empty()) packed["dockerfile"].reject("is empty");
}

Json Project::packed(const std::string& archive) const {
  return Json::object({{"origin", origin_},
                       {"dockerfile", dockerfile_},
                       {"dockerignore", ignore_text_},
                       {"build_args", options_.arguments},
                       {"target", options_.target ? Json(*options_.target) : Json()},
                       {"context_digest", pack_context(context_, *ignore_, archive)}});
}

std::string Project::key() const { return key_with(digest_ ? *digest_ : context_digest(context_, *ignore_)); }

std::string Project::pack(const std::string& directory) const {
  replace_file(directory + "/Dockerfile", dockerfile_, Durability::crash);
  replace_file(directory + "/options", for_buildx(options_), Durability::crash);
  // BuildKit applies the rules again. If this file were empty, it would look for others in the context.
  replace_file(directory + "/Dockerfile.dockerignore", ignore_text_ + '\n', Durability::crash);
  const std::string archive = directory + "/context.tar";
  if (digest_) reflink(open_file(context_, O_RDONLY), archive);
  return key_with(digest_ ? *digest_ : pack_context(context_, *ignore_, archive));
}

std::string Project::key_with(const std::string& context_digest) const {
  return sha256(cat("Dockerfile ", sha256(dockerfile_), sha256(for_buildx(options_)), sha256(ignore_text_),
                    context_digest));
}

}  // namespace space
