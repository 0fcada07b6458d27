// Runs a build in a sandbox of its own, by `space run`.
#pragma once

#include "provision/spec.h"
#include "space-build/project.h"

namespace space {

constexpr std::uint64_t kBuilderMemory = 2 * kGiB;
constexpr std::uint64_t kBuilderDisk = 32 * kGiB;

struct Build {
  std::string name;  // NAME:TAG
  Project project;
  Spec sandbox;  // its size, and where it may connect
  bool refresh = false;
};

// Shows the build's output on stderr, and publishes the result.
Template run_builder(const Root& root, const Volume& volume, const Build& build);

}  // namespace space
