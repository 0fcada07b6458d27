#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/json.h"

namespace space {

// A SPACE_ROOT: where everything lies in it, and the host's settings. space-root(5) describes both.
class Root {
 public:
  // From the environment. It refuses a caller who is not root, and makes nothing.
  static Root open();

  // Makes the directory, and mounts its tmpfs. Cheap when that is done, as after any earlier call since boot.
  void prepare() const;
  // Tells this root's cgroups from those of another on the same host.
  std::string id() const;

  // The variable of that name, else its line in the configuration file. An empty value counts as none.
  std::optional<std::string> setting(const std::string& name) const;

  const std::string& path() const { return path_; }
  std::string path(std::string_view relative) const;
  std::string sandbox_dir(std::string_view id) const;
  std::string record_path(std::string_view id) const;
  // Clients hold a shared lock on it. Its time of modification is the sandbox's last use.
  std::string activity_path(std::string_view id) const;
  std::string family_dir(std::string_view family) const;
  // On the tmpfs, and so gone after a reboot.
  std::string run_dir(std::string_view id) const;
  std::string family_run_dir(std::string_view family) const;
  std::string netns_path(std::string_view id) const;

 private:
  explicit Root(std::string path);

  std::string path_;
  StringMap settings_;
};

// NAME=value lines, as a shell would accept the simple ones: comments, `export`, quotes.
StringMap parse_settings(std::string_view text, std::string_view origin);

}  // namespace space
