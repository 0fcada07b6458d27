#include "common/file.h"
#include "common/sha256.h"
#include "common/text.h"
#include "template/reference.h"
#include "template/template.h"
#include "tenant/share.h"

namespace space {

Template publish_template(const Root& root, const Volume& volume, const Staging& staging,
                          const std::string& name, const CommandDefaults& command,
                          const std::optional<Machine>& live, const Provenance& provenance) {
  const std::string ref = tag_path(root, name);
  const std::string description = staging.path() + "/template.json";
  remove_file(description);  // a sandbox's subvolume still has that of its own template

  StringMap files;
  for (const std::string& file : list_directory(staging.path())) {
    files[file] = sparse_digest(cat(staging.path(), '/', file));
  }
  Json json = Json::object({{"v", 1}, {"files", files}, {"command", command.to_json()}});
  if (live) json.set("live", live->to_json());
  // The digest covers what a sandbox gets, not when or whence it came.
  const std::string object = "template-" + sha256(json.dump());
  json.set("origin", provenance.origin)
      .set("key", key_in(root, provenance.key))
      .set("created_at", unix_time());
  if (!provenance.bases.empty()) json.set("bases", provenance.bases);
  if (!provenance.sandbox.empty()) json.set("sandbox", provenance.sandbox);
  replace_file(description, json.dump_pretty() + '\n', Durability::crash);

  const auto turn = admit(root, share_of_files(staging.path()));
  volume.publish(staging.path(), object, ref);
  auto published = load_template(volume, object, name);
  if (!published) throw no_such_template(name);
  return *std::move(published);
}

}  // namespace space
