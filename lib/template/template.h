// Templates: immutable ext4 root images, named by digest, with tags that point to them.
#pragma once

#include <optional>
#include <string>

#include "btrfs/volume.h"
#include "common/error.h"
#include "sandbox/record.h"

namespace space {

// Where a built or imported template came from.
struct Provenance {
  std::string origin;  // for people
  std::string key;     // equal keys mean equal input, so the work need not be done again
  // The names that its Dockerfile used for images, each with the digest of the template that it stood for.
  // That is empty if there was no such template.
  StringMap bases;
  std::string sandbox;  // the id of the one that was committed, unless another origin was given
};

struct Template {
  std::string name;    // as it was asked for
  std::string digest;  // "sha256:<hex>"
  std::string object;  // "template-<hex>": disk.img and template.json
  CommandDefaults command;
  // Set if it was committed with its running processes. The object is then a whole snapshot too (memory,
  // vmstate, manifest.json), which only this machine can resume.
  std::optional<Machine> live;
  Provenance provenance;
  std::int64_t created_at = 0;
};

constexpr const char* kDefaultTemplate = "default";
// What Dockerfiles are built in. The tag rises when a release needs other packages in it.
constexpr const char* kBuilderTemplate = "space-builder:1";

// Makes a template of the files in `staging`: writes template.json, takes the digest, publishes, and tags it.
Template publish_template(const Root& root, const Volume& volume, const Staging& staging,
                          const std::string& name, const CommandDefaults& command,
                          const std::optional<Machine>& live = std::nullopt,
                          const Provenance& provenance = {});

// By "name", "name:tag" or digest. A tenant has its own templates, and beneath them the host's.
std::optional<Template> find_template(const Root& root, const Volume& volume, const std::string& reference);
// Those of the view, by name.
std::vector<Template> tagged_templates(const Root& root, const Volume& volume);
// Nothing if there is no such object. `name` is only copied into the result.
std::optional<Template> load_template(const Volume& volume, const std::string& object,
                                      const std::string& name);
// A provenance's key as it is stored, so that nobody is given what a tenant has made.
std::string key_in(const Root& root, const std::string& key);
// Gives `name` to the newest template with this key, of those whose bases have not changed since.
std::optional<Template> reuse_template(const Root& root, const Volume& volume, const std::string& name,
                                       const std::string& key);
// The error for a reference that names nothing.
Error no_such_template(const std::string& reference);

}  // namespace space
