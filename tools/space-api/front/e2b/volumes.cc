#include "front/e2b/volumes.h"

#include <algorithm>

#include "agent_wire/link.h"
#include "common/sha256.h"
#include "common/text.h"
#include "front/command_request.h"
#include "front/e2b/catalog.h"
#include "front/e2b/errors.h"
#include "front/e2b/guest_script.h"

namespace space::api::e2b {
namespace {

constexpr const char* kNameLabel = "e2b/volume";
constexpr std::size_t kMostMounts = 16;
// In the keeper. See guest/e2b/install.
constexpr int kNfsPort = 2049;
constexpr int kMountPort = 20048;

// At the gateway. The mount service has the next one.
std::size_t port_of_mount(std::size_t index) { return 20100 + 2 * index; }

Volume volume_of(const Json& keeper) {
  return {keeper["id"].string(), keeper["labels"][kNameLabel].string_or(""),
          keeper["state"] == "stopped" || keeper["state"] == "failed"};
}

}  // namespace

Volume Volume::create(const Errand& errand, const std::string& name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_'; };
  if (name.empty() || name.size() > 128 || !std::ranges::all_of(name, is_plain))
    throw Error(Exit::usage, "name", "expected up to 128 letters, digits, '-' and '_'");
  if (std::ranges::count(all(errand), name, &Volume::name) != 0)
    throw Error(Exit::conflict, name, "a volume of this name exists");
  const Json spec =
      Json::object({{"name", "volume-" + sha256(name).substr(0, 16)},
                    {"template", Catalog(errand).get({"e2b-volume"})["name"]},
                    {"memory", "256M"},
                    {"idle", "10m"},
                    {"ingress", Json::object()},  // which keeps the idle job from pushing it to a store
                    {"labels", StringMap{{kNameLabel, name}}}});
  return {create_helper(errand, "volume", spec), name};
}

std::vector<Volume> Volume::all(const Errand& errand) {
  std::vector<Volume> volumes;
  for (const Json& keeper :
       objects_of_verb(errand, "list", Json::object({{"label", std::vector{cat(kRoleLabel, "=volume")}}})))
    volumes.push_back(volume_of(keeper));
  return volumes;
}

Volume Volume::find(const Errand& errand, std::string Volume::* member, const std::string& value) {
  std::vector<Volume> found = all(errand);
  std::erase_if(found, [&](const Volume& volume) { return volume.*member != value; });
  if (found.empty()) throw Error(Exit::not_found, value, "no such volume");
  if (found.size() > 1) throw Error(Exit::conflict, value, "several tenants have a volume of this name");
  return found.front();
}

void Volume::make_ready(const Errand& errand) const {
  if (has_stopped) output_of_verb(errand, "start", naming(id));
}

void add_mounts(const Errand& errand, const Json& mounts, Json& spec) {
  const std::vector<Json> items = mounts.items();
  if (items.empty()) return;
  if (items.size() > kMostMounts) mounts.reject(cat("has more than ", kMostMounts));
  Json links = Json::array();
  std::set<std::string> paths;
  for (const Json& mount : items) {
    refuse_other_members(mount, {"name", "path"});
    const std::size_t port = port_of_mount(paths.size());
    const std::string path = c_string_in(mount["path"], kKiB);
    if (!path.starts_with('/') || path.find_first_not_of("/.") == std::string::npos ||
        !paths.insert(path).second)
      mount["path"].reject("expected an absolute path of its own, below /");
    const Volume volume = Volume::find(errand, &Volume::name, mount["name"].string());
    links.push(cat(port, ':', volume.id, ':', kNfsPort)).push(cat(port + 1, ':', volume.id, ':', kMountPort));
  }
  spec.set("links", links).set("labels", spec["labels"].set(kMountsLabel, mounts.dump()));
}

void mount_volumes(const Errand& errand, const Sandbox& sandbox) {
  for (std::size_t index = 0; const Json& mount : sandbox.volume_mounts().items()) {
    const std::string name = mount["name"].string();
    Volume::find(errand, &Volume::name, name).make_ready(errand);
    try {
      run_command(errand, managed_client(errand, sandbox.id()),
                  step_command(errand.server, {"mount_volume", c_string_in(mount["path"]),
                                               link_layout::kGatewayAddress, cat(port_of_mount(index++))}));
    } catch (const Error& error) {
      throw Error(Exit::conflict, "the volume " + name, cat("cannot be mounted: ", error.what()));
    }
  }
}

}  // namespace space::api::e2b
