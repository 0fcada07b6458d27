#include "space-template/import.h"

#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"
#include "image_tools/archive_reader.h"
#include "space-template/container_image.h"
#include "template/ext4.h"
#include "template/ext4_layout.h"
#include "template/tree_survey.h"

namespace space {
namespace {

constexpr std::array kTransports = {
    "docker://", "docker-archive:", "docker-daemon:", "oci:", "oci-archive:", "dir:", "containers-storage:"};
constexpr std::array kFileSuffixes = {".tar", ".tgz", ".gz", ".xz", ".zst", ".bz2", ".img", ".ext4"};

// So that a mistyped file name is not sent to a registry.
bool looks_like_path(std::string_view source) {
  return source.empty() || source.starts_with('/') || source.starts_with('.') || source.starts_with('~') ||
         source.ends_with('/') ||
         std::ranges::any_of(kFileSuffixes, [&](const char* suffix) { return source.ends_with(suffix); });
}

// Every kind of file is read more than once.
std::string spool(int input, const std::string& name, const std::string& scratch) {
  if (isatty(input) != 0) throw Error(Exit::usage, name, "a terminal, not an archive");
  const std::string path = scratch + "/input";
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL);
  std::string buffer(kMiB, '\0');
  while (const std::size_t length = read_some(input, buffer)) write_all(file.get(), {buffer.data(), length});
  return path;
}

// skopeo takes the first colon in a path for the start of a tag.
std::string without_colon(const std::string& path, const std::string& scratch) {
  const std::string link = scratch + "/source";
  check(symlink(real_path(path).c_str(), link.c_str()), "link", link);
  return link;
}

// skopeo's transport for an image archive; nothing for a root file system.
std::optional<std::string> transport_of(const std::string& path, const std::string& name) {
  std::optional<std::string> transport;
  bool empty = true;
  for (auto reader = ArchiveReader::of_file(path, name); reader.next(); empty = false) {
    const std::string member = reader.path();
    const std::string top = member.substr(0, member.find('/'));
    if (top == "bin" || top == "etc" || top == "usr") return std::nullopt;
    // Since version 25, `docker save` writes both. Its own form has the one image that was asked for.
    if (member == "manifest.json") transport = "docker-archive:";
    if (member == "oci-layout" && !transport) transport = "oci-archive:";
  }
  if (empty) throw Error(Exit::usage, name, "the archive is empty");
  return transport;
}

Recipe file_recipe(const Root& root, const std::string& path, const std::string& name,
                   const std::string& scratch) {
  if (lseek(open_file(path, O_RDONLY).get(), 0, SEEK_END) == 0) throw Error(Exit::usage, name, "empty");
  if (is_ext4(path)) {
    return {
        .provenance = {name, sparse_digest(path)},
        .write_image = [=](const std::string&, const std::string& image) { copy_ext4(path, name, image); }};
  }
  if (const auto transport = transport_of(path, name)) {
    // Not every skopeo reads a compressed archive.
    const std::string plain = scratch + "/plain";
    const bool was_compressed = ArchiveReader::decompress_file(path, name, plain);
    return container_recipe(
        root, {*transport + (was_compressed ? plain : without_colon(path, scratch)), name}, scratch);
  }
  return {.provenance = {name, sparse_digest(path)},
          .write_image = [=](const std::string& tree, const std::string& image) {
            ArchiveReader::of_file(path, name).extract(tree);
            make_ext4(tree, image);
          }};
}

// A root file system may have a Dockerfile at its top too, but no project has a system's directories there.
void refuse_project(const std::string& path) {
  const auto holds = [&](const char* name) { return exists(cat(path, '/', name)); };
  if (holds("usr") || (holds("bin") && holds("etc"))) return;
  for (const char* name : {"Dockerfile", "dockerfile", "Containerfile"}) {
    if (!holds(name)) continue;
    throw Error(Exit::usage, path, cat("a project with a ", name, ", not a root file system"),
                cat("use space template build NAME --file ", path, path.ends_with('/') ? "" : "/", name));
  }
}

Recipe directory_recipe(const Root& root, const std::string& path, const std::string& scratch) {
  if (exists(path + "/oci-layout"))
    return container_recipe(root, {"oci:" + without_colon(path, scratch), path}, scratch);
  refuse_project(path);
  const std::string tree = real_path(path);
  const TreeSurvey survey = survey_tree(tree);
  if (survey.inodes == 0) throw Error(Exit::usage, path, "the directory is empty");
  return {.provenance = {tree, survey.fingerprint},
          .write_image = [=](const std::string&, const std::string& image) { make_ext4(tree, image); }};
}

}  // namespace

Recipe import_recipe(const Root& root, const std::string& source, bool plain_http,
                     const std::string& scratch) {
  if (source == "-") return file_recipe(root, spool(STDIN_FILENO, "stdin", scratch), "stdin", scratch);
  if (struct stat status{}; stat(source.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) return directory_recipe(root, source, scratch);
    if (S_ISREG(status.st_mode)) return file_recipe(root, source, source, scratch);
    if (!S_ISFIFO(status.st_mode)) throw Error(Exit::usage, source, "not a file, a directory or a pipe");
    return file_recipe(root, spool(open_file(source, O_RDONLY).get(), source, scratch), source, scratch);
  }
  if (std::ranges::any_of(kTransports,
                          [&](const char* transport) { return source.starts_with(transport); })) {
    return container_recipe(root, {source, source, plain_http}, scratch);
  }
  if (source.find("://") != std::string::npos) {
    throw Error(Exit::usage, source, "a URL is no image reference",
                "write HOST/NAME:TAG, or pipe a download to -");
  }
  if (const std::string layout = source.substr(0, source.find(':')); exists(layout + "/oci-layout")) {
    return container_recipe(root, {"oci:" + source, source}, scratch);
  }
  if (looks_like_path(source)) throw Error(Exit::not_found, source, "no such file or directory");
  return container_recipe(root, {"docker://" + source, source, plain_http}, scratch);
}

}  // namespace space
