#include "space-template/build.h"

#include <algorithm>
#include <set>

#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"
#include "image_tools/debian.h"
#include "space-template/docker_engine.h"
#include "template/ext4.h"

namespace space {
namespace {

// Anything else would be an option, a file or a pattern to mmdebstrap.
void check_package(std::string_view package) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("+-.:=~").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::isalnum(static_cast<unsigned char>(package[0])) == 0 || !std::ranges::all_of(package, allowed)) {
    throw Error(Exit::usage, "--include", cat("'", package, "' is not the name of a package"));
  }
}

// In order and without repeats, so that two ways to write one list make one template.
std::vector<std::string> extra_packages(const std::vector<std::string>& lists) {
  std::string text = join(lists, ",");
  std::ranges::replace_if(text, [](unsigned char c) { return std::isspace(c) != 0; }, ',');
  std::set<std::string> packages;
  for (const std::string_view package : split(without_bom(text), ',')) {
    if (package.empty()) continue;
    check_package(package);
    packages.emplace(package);
  }
  return {packages.begin(), packages.end()};
}

std::vector<std::string> mmdebstrap_options(const std::vector<std::string>& extra) {
  std::vector<std::string> options = {
      "--variant=minbase",
      "--include=ca-certificates,curl,git,iproute2,procps",
      // These stay in the image, and so speed up a guest's own installs too.
      "--dpkgopt=force-unsafe-io",
      "--dpkgopt=path-exclude=/usr/share/doc/*",
      "--dpkgopt=path-include=/usr/share/doc/*/copyright",
      "--dpkgopt=path-exclude=/usr/share/info/*",
      "--dpkgopt=path-exclude=/usr/share/locale/*/LC_MESSAGES/*.mo",
      "--dpkgopt=path-exclude=/usr/share/man/*/*",
  };
  for (const std::string& package : extra) options.push_back("--include=" + package);
  return options;
}

// mmdebstrap would find a misspelt package only after it has installed the base system. check_package() has
// left nothing in these that the hook's shell would act on.
std::vector<std::string> checking_first(std::vector<std::string> options,
                                        const std::vector<std::string>& extra) {
  if (extra.empty()) return options;
  options.push_back(cat(R"(--setup-hook=export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"; )",
                        "apt-get update --error-on=any && apt-get install --yes --print-uris ",
                        join(extra, " ")));
  return options;
}

// mmdebstrap copies these from the host.
void forget_host(const std::string& tree) {
  for (const char* file : {"/etc/resolv.conf", "/etc/hostname"}) {
    replace_file(tree + file, "", Durability::crash, 0644);
  }
}

void add_files(const std::string& tree, const StringMap& files) {
  for (const auto& [path, text] : files) {
    make_directories(parent_of(tree + path), 0755);
    replace_file(tree + path, text, Durability::crash, text.starts_with("#!") ? 0755 : 0644);
  }
}

std::string suite_of(const DebianOptions& wanted) {
  if (!wanted.suite) return wanted.docker ? kDebian13 : kDebian12;
  const std::string name = lower_case(*wanted.suite);
  if (name == "13" || name == kDebian13) return kDebian13;
  if (name != "12" && name != kDebian12) {
    throw Error(Exit::usage, "--suite", cat("'", *wanted.suite, "' is not a release that can be built"),
                cat("use ", kDebian12, " or ", kDebian13));
  }
  if (wanted.docker) {
    throw Error(Exit::usage, "--docker", "Debian 12's engine is too old", "leave out --suite");
  }
  return kDebian12;
}

}  // namespace

Recipe debian_recipe(const Root& root, const DebianOptions& wanted) {
  const std::string suite = suite_of(wanted);
  const std::vector<std::string> extra = extra_packages(wanted.include);
  std::vector<std::string> options = mmdebstrap_options(extra);
  std::vector<std::string> contents = extra;
  StringMap files;
  if (wanted.docker) {
    contents.insert(contents.begin(), "Docker");
    options.push_back(cat("--include=", kDockerPackages));
    files = docker_files();
  }
  const std::string origin = cat("Debian ", suite, contents.empty() ? "" : " with ", join(contents, ","));
  Json input =
      Json::object({{"suite", suite}, {"options", options}, {"sources", debian_sources(root, suite)}});
  if (!files.empty()) input.set("files", files);
  return {.provenance = {origin, sha256(input.dump())},
          .write_image = [=](const std::string& scratch, const std::string& image) {
            const std::string tree =
                run_mmdebstrap(root, scratch, checking_first(options, extra), origin, suite);
            forget_host(tree);
            add_files(tree, files);
            make_ext4(tree, image);
          }};
}

}  // namespace space
