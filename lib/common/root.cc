#include "common/root.h"

#include <sys/mount.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

// Of the directories, links and subvolumes, which have no room for a version of their own.
constexpr int kLayoutVersion = 1;
constexpr const char* kLayoutFile = "layout.json";

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

std::string_view unquoted(std::string_view value) {
  if (value.starts_with('"') || value.starts_with('\'')) {
    const std::size_t close = value.find(value.front(), 1);
    if (close != std::string_view::npos) return value.substr(1, close - 1);
  }
  return trim(value.substr(0, std::min(value.find(" #"), value.find("\t#"))));
}

}  // namespace

StringMap parse_settings(std::string_view text, std::string_view origin) {
  if (text.find('\0') != std::string_view::npos) throw Error(Exit::usage, origin, "not UTF-8 text");
  std::string lines(without_bom(text));
  if (lines.find('\n') == std::string::npos) std::ranges::replace(lines, '\r', '\n');
  StringMap settings;
  int number = 0;
  for (std::string_view line : split(lines, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.starts_with("export ")) line.remove_prefix(7);
    const std::size_t equals = line.find('=');
    const std::string_view name = trim(line.substr(0, equals));
    constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (equals == std::string_view::npos || name.empty() ||
        name.find_first_not_of(kLetters) != std::string::npos) {
      throw Error(Exit::usage, cat(origin, ": line ", number),
                  "expected NAME=value, with an upper-case name");
    }
    settings[std::string(name)] = unquoted(trim(line.substr(equals + 1)));
  }
  return settings;
}

Root::Root(std::string path) : path_(std::move(path)) {
  const std::string layout = this->path(kLayoutFile);
  if (const auto text = read_if_exists(layout)) Json::parse(*text, layout).version(kLayoutVersion);
  const std::string config = this->path("config");
  settings_ = parse_settings(read_if_exists(config).value_or(""), config);
}

Root Root::open() {
  if (geteuid() != 0) throw Error(Exit::unsupported, {}, "must be run as root", "use sudo");
  std::string path = std::filesystem::weakly_canonical(
      std::filesystem::absolute(variable("SPACE_ROOT").value_or("/var/lib/space")));
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  // Children that we detach start in /, where a relative path would mean another root.
  setenv("SPACE_ROOT", path.c_str(), 1);
  return Root(std::move(path));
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
  const Fd lock = lock_file(path("mount.lock"));
  if (is_mount_point(run)) return;
  if (!exists(path(kLayoutFile)))
    replace_file(path(kLayoutFile), Json::object({{"v", kLayoutVersion}}).dump() + '\n');
  if (mount("space", run.c_str(), "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700") < 0) {
    throw Error(Exit::unsupported, {}, Error::from_errno("mount a tmpfs", run).what(),
                "a container must be privileged");
  }
}

std::string Root::id() const {
  // Not stored, so that a copy of a root does not share it. The tmpfs has a device number of its own.
  prepare();
  return cat(status_of(path("run")).value().st_dev);
}

std::optional<std::string> Root::setting(const std::string& name) const {
  if (auto value = variable(name)) return value;
  const auto found = settings_.find(name);
  if (found == settings_.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::string Root::path(std::string_view relative) const { return cat(path_, '/', relative); }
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
