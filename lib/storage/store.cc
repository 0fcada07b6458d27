#include "storage/store.h"

#include <sys/statvfs.h>
#include <unistd.h>

#include <set>

#include "common/error.h"
#include "common/file.h"
#include "common/process.h"
#include "common/random.h"
#include "common/report.h"
#include "common/text.h"
#include "storage/pool.h"
#include "storage/subvolume.h"

namespace space {
namespace {

std::uint64_t free_bytes_at(const std::string& path) {
  struct statvfs status{};
  check(statvfs(path.c_str(), &status), "examine", path);
  return status.f_bavail * status.f_frsize;
}

// Whoever makes an object or a ref holds it, and so does whoever deletes an object.
Fd lock_refs(const Root& root) { return lock_file(root.path("run/refs.lock")); }

}  // namespace

Staging::~Staging() {
  try {
    if (!path_.empty()) delete_subvolume(path_);
  } catch (const Error& error) {
    warn(error.what());
  }
}

Store Store::open(const Root& root) {
  root.prepare();
  mount_pool(root);
  if (!exists(root.path("store/staging"))) {
    for (const char* directory : {"anchors", "store/objects", "store/sandboxes", "store/staging"}) {
      make_directories(root.path(directory));
    }
  }
  return Store(root);
}

std::string Store::object_path(std::string_view object) const {
  return root_.path(cat("store/objects/", object));
}
std::string Store::sandbox_path(std::string_view id) const { return root_.path(cat("store/sandboxes/", id)); }
std::string Store::anchor_path(std::string_view object) const { return root_.path(cat("anchors/", object)); }
std::string Store::bases_dir(std::string_view template_object) const {
  return root_.path(cat("bases/", template_object));
}

Staging Store::stage(const std::optional<std::string>& source) const {
  const ProcessId self = ProcessId::of(getpid());
  const std::string path =
      root_.path(cat("store/staging/", self.pid, '.', self.start_ticks, '.', self.boot, '.', random_id()));
  if (source) {
    snapshot_subvolume(*source, path, Access::writable);
  } else {
    create_subvolume(path);
  }
  return Staging(path);
}

void Store::link_ref(const std::string& ref, const std::string& object) const {
  const std::string anchor = anchor_path(object);
  make_directories(parent_of(ref));
  if (link(anchor.c_str(), ref.c_str()) < 0) {
    if (errno != EEXIST) throw Error::from_errno("link", ref);
    const std::string aside = root_.path("ref.new");
    remove_file(aside);
    check(link(anchor.c_str(), aside.c_str()), "link", ref);
    check(rename(aside.c_str(), ref.c_str()), "replace", ref);
    remove_file(aside);  // rename leaves it when both name the same anchor
  }
}

void Store::publish(const std::string& subvolume, const std::string& object, const std::string& ref) const {
  const auto former = read_ref(ref);
  {
    const Fd lock = lock_refs(root_);
    if (!exists(object_path(object))) snapshot_subvolume(subvolume, object_path(object), Access::read_only);
    if (!exists(anchor_path(object))) replace_file(anchor_path(object), object);
    link_ref(ref, object);
  }
  sync_path(parent_of(ref));
  if (former) collect(*former);
}

void Store::set_ref(const std::string& ref, const std::string& object) const {
  const auto former = read_ref(ref);
  if (former == object) return;
  {
    const Fd lock = lock_refs(root_);
    if (!exists(anchor_path(object))) throw Error(Exit::not_found, object, "no longer in the store");
    link_ref(ref, object);
  }
  sync_path(parent_of(ref));
  if (former) collect(*former);
}

std::optional<std::string> Store::read_ref(const std::string& ref) { return read_if_exists(ref); }

void Store::remove_ref(const std::string& ref) const {
  const auto object = read_ref(ref);
  remove_file(ref);
  if (object) collect(*object);
}

void Store::remove_refs(const std::string& directory) const {
  for (const std::string& name : list_directory(directory)) remove_ref(cat(directory, '/', name));
  remove_tree(directory);
}

bool Store::referenced(const std::string& object) const {
  const auto anchor = status_of(anchor_path(object));
  return anchor && anchor->st_nlink > 1;
}

void Store::collect(const std::string& object) const {
  if (referenced(object)) return;
  {
    const Fd lock = lock_refs(root_);
    if (referenced(object)) return;
    remove_file(anchor_path(object));
    delete_subvolume(object_path(object));
  }
  remove_refs(bases_dir(object));
}

std::vector<std::string> Store::unreferenced_objects() const {
  const Fd lock = lock_refs(root_);
  remove_file(root_.path("ref.new"));  // left by a replacement that was killed
  std::set<std::string> objects;
  for (const char* directory : {"anchors", "store/objects", "bases"}) {
    for (std::string& name : list_directory(root_.path(directory))) {
      if (!referenced(name)) objects.insert(std::move(name));
    }
  }
  return {objects.begin(), objects.end()};
}

std::vector<std::string> Store::abandoned_staging() const {
  std::vector<std::string> paths;
  for (const std::string& name : list_directory(root_.path("store/staging"))) {
    const auto parts = split(name, '.');
    if (parts.size() != 4) continue;
    const ProcessId owner{static_cast<pid_t>(parse_number(parts[0]).value_or(0)),
                          parse_number(parts[1]).value_or(0), std::string(parts[2])};
    if (!owner.alive()) paths.push_back(root_.path("store/staging/" + name));
  }
  return paths;
}

std::uint64_t Store::free_bytes() const {
  return std::min(free_bytes_at(root_.path("store")), free_bytes_at(root_.path()));
}

}  // namespace space
