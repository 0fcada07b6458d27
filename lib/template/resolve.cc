#include <algorithm>

#include "common/file.h"
#include "common/text.h"
#include "template/reference.h"
#include "template/template.h"

namespace space {
namespace {

std::optional<std::string> tagged_object(const Root& root, const std::string& tag) {
  auto own = Volume::read_ref(tag_path(root, tag));
  return own || root.tenant().empty() ? own : Volume::read_ref(tag_path(root.of_tenant({}), tag));
}

std::set<std::string> tags_in(const Root& root) {
  std::set<std::string> tags;
  for (const std::string& directory : {root.own_path("tags"), root.path("tags")})
    std::ranges::move(list_directory(directory), std::inserter(tags, tags.end()));
  return tags;
}

// To know a digest gives a tenant nothing that it has no name for.
std::vector<std::string> objects_in(const Root& root) {
  if (root.tenant().empty()) return list_directory(root.path("anchors"));
  std::set<std::string> objects;
  for (const std::string& tag : tags_in(root)) objects.insert(tagged_object(root, tag).value_or(""));
  return {objects.begin(), objects.end()};
}

std::optional<std::string> object_named(const Root& root, const std::string& reference) {
  const auto digits = digest_prefix(reference);
  if (!digits) return tagged_object(root, reference);
  std::optional<std::string> found;
  for (std::string& object : objects_in(root)) {
    if (!object.starts_with("template-" + *digits)) continue;
    if (found) throw Error(Exit::usage, reference, "more than one template's digest begins so");
    found = std::move(object);
  }
  return found;
}

}  // namespace

std::optional<Template> load_template(const Volume& volume, const std::string& object,
                                      const std::string& name) {
  const std::string path = volume.object_path(object) + "/template.json";
  const auto text = read_if_exists(path);
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text, path);
  json.version(1);
  Template loaded{.name = name,
                  .digest = "sha256:" + object.substr(object.find('-') + 1),
                  .object = object,
                  .command = CommandDefaults::from_json(json["command"]),
                  .provenance = {json["origin"].string_or(""), json["key"].string_or(""),
                                 json["bases"].string_map(), json["sandbox"].string_or("")},
                  .created_at = json["created_at"].integer()};
  if (json.has("live")) loaded.live = Machine::from_json(json["live"]);
  return loaded;
}

std::optional<Template> find_template(const Root& root, const Volume& volume, const std::string& reference) {
  const auto object = object_named(root, reference);
  return object ? load_template(volume, *object, reference) : std::nullopt;
}

std::vector<Template> tagged_templates(const Root& root, const Volume& volume) {
  std::vector<Template> templates;
  for (const std::string& tag : tags_in(root)) {
    if (auto entry = find_template(root, volume, tag)) templates.push_back(*std::move(entry));
  }
  return templates;
}

Error no_such_template(const std::string& reference) {
  return {Exit::not_found, reference, "no such template", "see space template ls"};
}

}  // namespace space
