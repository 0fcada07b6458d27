#include <algorithm>

#include "common/file.h"
#include "template/reference.h"
#include "template/template.h"

namespace space {
namespace {

bool has_its_bases(const Root& root, const Volume& volume, const Template& made) {
  return std::ranges::all_of(made.provenance.bases, [&](const auto& base) {
    const auto now = find_template(root, volume, base.first);
    return (now ? now->digest : "") == base.second;
  });
}

// The newest, since --refresh leaves the former one on the volume while a sandbox or a tag needs it.
std::optional<Template> made_before(const Root& root, const Volume& volume, const std::string& name,
                                    const std::string& key) {
  std::optional<Template> newest;
  for (const std::string& object : list_directory(root.path("anchors"))) {
    if (!object.starts_with("template-")) continue;
    auto candidate = load_template(volume, object, name);
    if (!candidate || candidate->provenance.key != key_in(root, key) ||
        !has_its_bases(root, volume, *candidate))
      continue;
    if (!newest || candidate->created_at > newest->created_at) newest = std::move(candidate);
  }
  return newest;
}

}  // namespace

std::string key_in(const Root& root, const std::string& key) {
  return root.tenant().empty() ? key : root.tenant() + ':' + key;
}

std::optional<Template> reuse_template(const Root& root, const Volume& volume, const std::string& name,
                                       const std::string& key) {
  auto found = made_before(root, volume, name, key);
  try {
    if (found) volume.set_ref(tag_path(root, name), found->object);
  } catch (const Error& error) {
    if (error.code() != Exit::not_found) throw;
    found.reset();  // it was removed after it had been found
  }
  return found;
}

}  // namespace space
