// Templates: immutable ext4 root images, named by digest, with tags that point to them.
#pragma once

#include <optional>
#include <string>

#include "sandbox/record.h"
#include "storage/store.h"

namespace space {

struct Template {
  std::string name;    // as it was asked for
  std::string digest;  // "sha256:<hex>"
  std::string object;  // "template-<hex>": disk.img and template.json
  CommandDefaults command;
  // Set if it was committed with its running processes. The object is then a whole snapshot too (memory,
  // vmstate, manifest.json), which only this machine can resume.
  std::optional<Machine> live;
};

// By "name", "name:tag" or digest. Builds `default` if that is asked for and missing; else throws
// Exit::not_found.
Template resolve_template(const Root& root, const Store& store, const std::string& reference);

// Makes a template of the files in `staging`: writes template.json, takes the digest, publishes, and tags it.
Template publish_template(const Root& root, const Store& store, const Staging& staging,
                          const std::string& name, const CommandDefaults& command,
                          const std::optional<Machine>& live = std::nullopt);

}  // namespace space
