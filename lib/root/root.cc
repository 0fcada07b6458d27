#include "root/root.h"

#include <sys/mount.h>
#include <unistd.h>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"

namespace space {
namespace {

// Of the directories, links and subvolumes, which have no room for a version of their own.
constexpr int kLayoutVersion = 1;
constexpr const char* kLayoutFile = "layout.json";

}  // namespace

Root::Root(std::string path, Settings overrides) : path_(std::move(path)), overrides_(std::move(overrides)) {
  const std::string layout = this->path(kLayoutFile);
  if (const auto text = read_if_exists(layout)) Json::parse(*text, layout).version(kLayoutVersion);
  const std::string config = this->path("config");
  settings_ = parse_settings(read_if_exists(config).value_or(""), config);
}

Root Root::of_tenant(std::string tenant) const {
  if (tenant.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != std::string::npos)
    throw Error(Exit::usage, tenant, "not the name of a tenant");
  Root view = *this;
  view.tenant_ = std::move(tenant);
  return view;
}

void Root::prepare() const {
  const std::string run = path("run");
  if (is_mount_point(run)) return;
  make_directories(parent_of(path_), 0755);
  make_directories(path_);
  if ((status_of(path_).value().st_mode & S_IWOTH) != 0) {
    throw Error(Exit::usage, path_, "anyone can write to this directory", "give SPACE_ROOT one of its own");
  }
  for (const char* directory : {"sandboxes", "names", "run"}) make_directories(path(directory));
  const Fd lock = lock_file(path("mount.lock"), wait_for(path_));
  if (is_mount_point(run)) return;
  if (!exists(path(kLayoutFile)))
    replace_file(path(kLayoutFile), Json::object({{"v", kLayoutVersion}}).dump() + '\n');
  if (mount("space", run.c_str(), "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") < 0) {
    throw Error(Exit::unsupported, {}, Error::from_errno("mount a tmpfs", run),
                "a container must be privileged");
  }
}

std::string Root::id() const {
  // Not stored, so that a copy of a root does not share it. The tmpfs has a device number of its own.
  prepare();
  return cat(status_of(path("run")).value().st_dev);
}

std::optional<std::string> Root::setting(const std::string& name) const {
  // A store knows sandboxes by their names alone.
  if (name == "SPACE_STORE" && !tenant_.empty()) return std::nullopt;
  if (auto value = overrides_(name)) return value;
  const auto found = settings_.find(name);
  if (found == settings_.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

Settings Root::settings() const {
  return [root = *this](const std::string& name) { return root.setting(name); };
}

Wait Root::wait_for(std::string object, IfStopped if_stopped) const {
  Wait wait{.object = std::move(object), .if_stopped = if_stopped};
  if (const auto text = setting("SPACE_LOCK_TIMEOUT"))
    wait.patience = parse_duration(*text, "SPACE_LOCK_TIMEOUT");
  return wait;
}

std::string Root::lock_path(std::string_view kind, std::string_view key) const {
  return cat(path_, "/run/", kind, '.', key, ".lock");
}

std::string Root::path(std::string_view relative) const { return cat(path_, '/', relative); }
std::string Root::own_path(std::string_view relative) const {
  return tenant_.empty() ? path(relative) : cat(path_, "/tenants/", tenant_, '/', relative);
}
std::string Root::sandbox_dir(std::string_view id) const { return cat(path_, "/sandboxes/", id); }
std::string Root::record_path(std::string_view id) const { return sandbox_dir(id) + "/record.json"; }
std::string Root::activity_path(std::string_view id) const { return sandbox_dir(id) + "/activity"; }
std::string Root::family_dir(std::string_view family) const { return cat(path_, "/families/", family); }
std::string Root::run_dir(std::string_view id) const { return cat(path_, "/run/", id); }
std::string Root::family_run_dir(std::string_view family) const {
  return cat(path_, "/run/families/", family);
}
std::string Root::netns_path(std::string_view id) const { return run_dir(id) + "/netns"; }

}  // namespace space
