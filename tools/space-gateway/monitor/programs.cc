#include "monitor/programs.h"

#include <unistd.h>

#include <array>

#include "common/file.h"
#include "common/text.h"
#include "os/process.h"

namespace space {
namespace {

constexpr std::array kNames{"space-resolver", "space-aws-secret", "space-link"};

const std::array<Fd, kNames.size()>& held_files() {
  static const std::array files{open_if_exists(helper_path(kNames[0]), O_PATH),
                                open_if_exists(helper_path(kNames[1]), O_PATH),
                                open_if_exists(helper_path(kNames[2]), O_PATH)};
  return files;
}

}  // namespace

void hold_programs() { held_files(); }

std::string path_of(Program program) {
  const auto index = static_cast<std::size_t>(program);
  std::string installed = helper_path(kNames.at(index));
  const Fd& held = held_files().at(index);
  if (!held || access(installed.c_str(), X_OK) == 0) return installed;
  // Not /proc/self: the child has rearranged its descriptors by the time that it executes this.
  return cat("/proc/", getpid(), "/fd/", held.get());
}

}  // namespace space
