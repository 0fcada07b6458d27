#include "space-runtime/mounts.h"

#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <filesystem>
#include <map>

#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"
#include "space-runtime/refusal.h"
#include "space-runtime/resources.h"

namespace space::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEmptyDirs = "kubernetes.io~empty-dir";
// An engine's id, unlike one that a person types, is in no path by chance.
constexpr std::size_t kShortestEngineId = 32;

struct Options {
  unsigned long flags = 0;
  bool binds = false;
  bool copies_up = false;
  std::vector<std::string> data;
};

Options options_of(const Json& mount, const std::string& name) {
  // Each option sets a flag, and the second word clears it.
  constexpr std::tuple<std::string_view, std::string_view, unsigned long> kFlags[] = {
      {"ro", "rw", MS_RDONLY},
      {"rro", "rrw", MS_RDONLY},
      {"nosuid", "suid", MS_NOSUID},
      {"nodev", "dev", MS_NODEV},
      {"noexec", "exec", MS_NOEXEC},
      {"noatime", "atime", MS_NOATIME},
      {"relatime", "norelatime", MS_RELATIME},
      {"strictatime", "nostrictatime", MS_STRICTATIME},
      {"nodiratime", "diratime", MS_NODIRATIME},
      {"sync", "async", MS_SYNCHRONOUS},
      {"private", "rprivate", 0},
      {"defaults", "notmpcopyup", 0}};
  Options options{.binds = mount["type"] == "bind"};
  for (const std::string& option : mount["options"].strings()) {
    const auto* flag = std::ranges::find_if(
        kFlags, [&](const auto& row) { return option == get<0>(row) || option == get<1>(row); });
    if (flag != std::end(kFlags)) {
      options.flags =
          option == get<0>(*flag) ? options.flags | get<2>(*flag) : options.flags & ~get<2>(*flag);
    } else if (option == "bind" || option == "rbind") {
      options.binds = true;
    } else if (option == "tmpcopyup") {
      options.copies_up = true;
    } else if (option.ends_with("shared") || option.ends_with("slave") || option.ends_with("idmap")) {
      refuse(name, cat("its option ", option, " cannot be honoured in a microVM"));
    } else {
      options.data.push_back(option);
    }
  }
  refuse_members(mount, {"uidMappings", "gidMappings"});
  return options;
}

// The size of the tmpfs that `path` is on, or 0.
std::uint64_t memory_behind(const std::string& path) {
  struct statfs status{};
  check(statfs(path.c_str(), &status), "examine", path);
  if (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC ||
      status.f_type == CGROUP_SUPER_MAGIC || status.f_type == CGROUP2_SUPER_MAGIC)
    refuse(path, "belongs to the host's kernel, and cannot be mounted in a microVM");
  return status.f_type == TMPFS_MAGIC ? status.f_blocks * status.f_bsize : 0;
}

// What `source` is a part of, if that is an emptyDir, and the path from there. The kubelet binds a subPath at
// POD/volume-subpaths/VOLUME/CONTAINER/N.
std::optional<std::pair<fs::path, fs::path>> empty_dir_of(const fs::path& source) {
  if (source.parent_path().filename() == kEmptyDirs) return {{source, {}}};
  const fs::path subpaths = source.parent_path().parent_path();
  if (subpaths.parent_path().filename() != "volume-subpaths") return std::nullopt;
  const fs::path volume = subpaths.parent_path().parent_path() / "volumes" / kEmptyDirs / subpaths.filename();
  if (!fs::is_directory(volume)) return std::nullopt;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(volume)) {
    if (!entry.is_symlink() && fs::equivalent(entry, source))
      return {{volume, entry.path().lexically_relative(volume)}};
  }
  return std::nullopt;
}

// Whether it is so many levels below the kubelet's directory of pods.
bool is_kubelets(fs::path path, int levels) {
  while (levels-- > 0) path = path.parent_path();
  return path.filename() == "pods";
}

bool belongs_to(const fs::path& source, const std::string& id) {
  return id.size() >= kShortestEngineId && source.native().find(cat('/', id, '/')) != std::string::npos;
}

class Planner {
 public:
  Planner(const std::string& id, const std::string& pod) : id_(id), pod_(pod), paths_(id) {}

  // Sets what the guest is to bind, in the mount's entry of the plan.
  void bind(const std::string& source, const std::string& destination, bool writable, Json& entry) {
    const auto volume = empty_dir_of(source);
    entry.set("source", volume ? share(volume->first, destination) : add_copy(source, destination, writable));
    if (volume && !volume->second.empty()) entry.set("sub_path", volume->second.string());
  }

  std::vector<Copy> copies;

 private:
  std::string add_copy(const std::string& source, const std::string& destination, bool writable) {
    const bool is_directory = fs::is_directory(source);
    if (!is_directory && !fs::is_regular_file(source))
      refuse(name_of(source, destination),
             fs::exists(source) ? "a socket, device or FIFO of the host cannot be reached from a microVM"
                                : "no such file or directory");
    const bool is_engines = belongs_to(source, id_) || belongs_to(source, pod_);
    if (is_engines && is_directory && destination == "/dev/shm") return share(source, destination);
    const bool is_message = !is_directory && is_kubelets(source, 4) &&
                            fs::path(source).parent_path().parent_path().filename() == "containers";
    const bool is_hosts = destination == "/etc/hosts" && is_kubelets(source, 2);
    if (writable && !is_engines && !is_message && !is_hosts) {
      refuse(name_of(source, destination),
             "is a writable volume of the host, and what a microVM wrote there would be lost",
             "mount it read-only, or use a tmpfs or an emptyDir");
    }
    // The kubelet updates a volume by moving that link, so its directory shows each change.
    const bool follows = is_directory ? exists(source + "/..data") : !is_message;
    return copies
        .emplace_back(
            Copy{.source = source,
                 .path = cat(memory_behind(source) > 0 ? paths_.memory : paths_.disk, '/', copies.size()),
                 .destination = destination,
                 .follows = follows,
                 .returns = is_message})
        .path;
  }

  static std::string name_of(const std::string& source, const std::string& destination) {
    return cat("the mount of ", source, " at ", destination);
  }

  std::string share(const std::string& source, const std::string& destination) {
    return copies
        .emplace_back(Copy{.source = source,
                           .path = cat(GuestPaths(".volumes").disk, '/', sha256(source).substr(0, 16), '/',
                                       fs::path(source).filename().string()),
                           .destination = destination,
                           .is_shared = true,
                           .memory_bytes = memory_behind(source)})
        .path;
  }

  const std::string& id_;
  const std::string& pod_;
  GuestPaths paths_;
};

// The guest makes them in its copy, and an update must not take them away.
void note_mount_points(Mounts& mounts) {
  for (Copy& copy : mounts.copies) {
    for (const Json& mount : mounts.plan.items()) {
      const std::string inner = mount["destination"].string();
      if (inner.starts_with(copy.destination + '/'))
        copy.mount_points.push_back(inner.substr(copy.destination.size()));
    }
  }
}

}  // namespace

Mounts Mounts::of(const Json& config, const std::string& bundle, const std::string& id,
                  const std::string& pod) {
  const unsigned long no_devices = allows_all_devices(config["linux"]["resources"]) ? 0 : MS_NODEV;
  std::vector<Json> wanted = config["mounts"].items();
  // An image's own may be missing, or lead to loopback.
  if (std::ranges::none_of(wanted, [](const Json& mount) { return mount["destination"] == kResolvConf; })) {
    wanted.push_back(Json::object({{"destination", kResolvConf},
                                   {"source", kResolvConf},
                                   {"options", std::vector<std::string>{"bind", "ro"}}}));
  }
  Mounts mounts;
  Planner planner(id, pod);
  for (const Json& mount : wanted) {
    const std::string destination =
        (fs::path("/") / mount["destination"].string() / "").lexically_normal().parent_path();
    const std::string name = "the mount at " + destination;
    if (destination == "/") refuse(name, "would cover the container's root");
    const Options options = options_of(mount, name);
    std::string type = mount["type"].string_or("");
    Json entry = Json::object({{"destination", destination},
                               {"flags", options.flags | (type == "devpts" ? 0 : no_devices)},
                               {"copies_up", options.copies_up}});
    if (options.binds) {
      const fs::path source =
          (fs::path(bundle) / mount["source"].string() / "").lexically_normal().parent_path();
      planner.bind(source, destination, (options.flags & MS_RDONLY) == 0, entry);
    } else if (type == "devpts") {
      entry.set("source", GuestPaths(id).memory + "/pts");
    } else if (type.starts_with("cgroup")) {
      type = "cgroup2";
    } else if (type != "proc" && type != "sysfs" && type != "tmpfs" && type != "mqueue") {
      refuse(name, cat("a file system of type ", type, " cannot be mounted in a microVM"));
    }
    mounts.plan.push(entry.set("type", type).set("data", type == "cgroup2" ? "" : join(options.data, ",")));
  }
  mounts.copies = std::move(planner.copies);
  note_mount_points(mounts);
  return mounts;
}

}  // namespace space::runtime
