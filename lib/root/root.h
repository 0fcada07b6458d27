#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/json.h"
#include "common/settings.h"
#include "os/lock.h"

namespace space {

// A SPACE_ROOT: where everything lies in it, and the host's settings. space-root(5) describes both.
class Root {
 public:
  // `path` is absolute. `overrides` go before the configuration file. It makes nothing.
  Root(std::string path, Settings overrides);

  // The same root as a tenant sees it: its own sandboxes, templates and caches, and no object store. The
  // empty name is the host's view, which has every sandbox.
  Root of_tenant(std::string tenant) const;
  const std::string& tenant() const { return tenant_; }

  // Makes the directory, and mounts its tmpfs. Cheap when that is done, as after any earlier call since boot.
  void prepare() const;
  // Tells this root's cgroups from those of another on the same host.
  std::string id() const;

  // The override of that name, else its line in the configuration file. An empty value counts as none.
  std::optional<std::string> setting(const std::string& name) const;
  Settings settings() const;

  // A wait for a lock, with the patience of the setting SPACE_LOCK_TIMEOUT.
  Wait wait_for(std::string object, IfStopped if_stopped = IfStopped::give_up) const;
  // For a TransientLock on one thing of a kind.
  std::string lock_path(std::string_view kind, std::string_view key) const;

  const std::string& path() const { return path_; }
  std::string path(std::string_view relative) const;
  // For what each tenant has one of, as the host has.
  std::string own_path(std::string_view relative) const;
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
  std::string path_;
  std::string tenant_;
  Settings overrides_;
  StringMap settings_;
};

}  // namespace space
