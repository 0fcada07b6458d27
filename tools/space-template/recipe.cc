#include "space-template/recipe.h"

#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "template/reference.h"
#include "upstream/outside_program.h"

namespace space {
namespace {

Fd lock_recipe(const Root& root, const Provenance& provenance) {
  // 256 locks, so that their files do not pile up.
  make_directories(root.path("run/recipes"));
  const std::string path = root.path("run/recipes/" + provenance.key.substr(0, 2));
  if (Fd lock = try_lock_file(path)) return lock;
  progress("waiting for another build or import");
  return lock_file(path);
}

// The newest, since --refresh leaves the former one in the store while a sandbox or a tag needs it.
std::optional<Template> made_before(const Root& root, const Store& store, const std::string& name,
                                    const std::string& key) {
  std::optional<Template> newest;
  for (const std::string& object : list_directory(root.path("anchors"))) {
    if (!object.starts_with("template-")) continue;
    auto candidate = load_template(store, object, name);
    if (!candidate || candidate->provenance.key != key) continue;
    if (!newest || candidate->created_at > newest->created_at) newest = std::move(candidate);
  }
  return newest;
}

// False if the template was removed after it had been found.
bool try_to_tag(const Store& store, const std::string& ref, const Template& found) {
  try {
    store.set_ref(ref, found.object);
    return true;
  } catch (const Error& error) {
    if (error.code() != Exit::not_found) throw;
    return false;
  }
}

}  // namespace

Template realize(const Root& root, const Store& store, const std::string& name, const Recipe& recipe,
                 Reuse reuse) {
  const std::string ref = tag_path(root, name);
  const Fd lock = lock_recipe(root, recipe.provenance);
  if (reuse == Reuse::allowed) {
    const auto found = made_before(root, store, name, recipe.provenance.key);
    if (found && try_to_tag(store, ref, *found)) return *found;
  }
  progress(cat("making the template ", name, " from ", recipe.provenance.origin));
  const Staging result = stage_work(store);
  recipe.write_image(store.stage().path(), result.path() + "/disk.img");
  return publish_template(root, store, result, name, recipe.command, std::nullopt, recipe.provenance);
}

}  // namespace space
