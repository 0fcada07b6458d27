#include "common/file.h"
#include "common/text.h"
#include "host/delegate.h"
#include "template/reference.h"
#include "template/template.h"

namespace space {
namespace {

std::optional<std::string> object_named(const Root& root, const std::string& reference) {
  const auto digits = digest_prefix(reference);
  if (!digits) return Store::read_ref(tag_path(root, reference));
  std::optional<std::string> found;
  for (std::string& object : list_directory(root.path("anchors"))) {
    if (!object.starts_with("template-" + *digits)) continue;
    if (found) throw Error(Exit::usage, reference, "more than one template's digest begins so");
    found = std::move(object);
  }
  return found;
}

}  // namespace

std::optional<Template> load_template(const Store& store, const std::string& object,
                                      const std::string& name) {
  const std::string path = store.object_path(object) + "/template.json";
  const auto text = read_if_exists(path);
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text, path);
  json.version(1);
  Template loaded{.name = name,
                  .digest = "sha256:" + object.substr(object.find('-') + 1),
                  .object = object,
                  .command = CommandDefaults::from_json(json["command"]),
                  .provenance = {json["origin"].string_or(""), json["key"].string_or("")},
                  .created_at = json["created_at"].integer()};
  if (json.has("live")) loaded.live = Machine::from_json(json["live"]);
  return loaded;
}

std::optional<Template> find_template(const Root& root, const Store& store, const std::string& reference) {
  const auto object = object_named(root, reference);
  return object ? load_template(store, *object, reference) : std::nullopt;
}

Template resolve_template(const Root& root, const Store& store, const std::string& reference) {
  auto found = find_template(root, store, reference);
  if (!found && !digest_prefix(reference) && full_tag(reference) == full_tag(kDefaultTemplate)) {
    delegate("space-template", {"build", kDefaultTemplate});
    found = find_template(root, store, reference);
  }
  if (!found) throw no_such_template(reference);
  return *std::move(found);
}

Error no_such_template(const std::string& reference) {
  return {Exit::not_found, reference, "no such template", "see space template ls"};
}

}  // namespace space
