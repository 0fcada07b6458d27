// Trust for the programs that read no variable, such as dnf, or have lost them, as under sudo. The CA is lent
// to the bundles in the container's root while it runs, and is taken back before the engine makes a layer of
// that. A mount over a bundle would need no taking back, but update-ca-certificates could not rename onto it.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/fd.h"
#include "common/json.h"

namespace space::agent {

class ContainerRoot {
 public:
  // `bundle` is the directory of the container's config.json.
  explicit ContainerRoot(const std::string& bundle);
  ContainerRoot(std::string bundle, const Json& config);

  // Empty unless `path` leads to a regular file. It may be in a bind mount. No link leads out of that, or out
  // of the root.
  std::string read(const char* path) const;
  // The certificates of its first bundle.
  std::string roots() const;

  void add_ca(const std::string& ca) const;
  void remove_ca() const;

  // add_ca(), with a note for take_back() of what an overlay had to copy up for that.
  void lend(const std::string& ca) const;
  // remove_ca(), for a container that has ended. A copy that it has not changed is dropped from its layer.
  void take_back() const;

 private:
  Fd open(const char* path) const;
  std::vector<std::string> bundles() const;

  std::string bundle_;
  std::string path_;
  StringMap binds_;  // the source of each destination
};

// An O_PATH descriptor, or an empty one. No link leads out of `directory`.
Fd open_beneath(const std::string& directory, const char* path);

// take_back(), unless that has been done, or nothing was lent.
void take_back_ca(const std::string& bundle);

// The text of a bundle with `ca` between marks, and as it was before.
std::string with_lent_ca(std::string bundle, std::string_view ca);
std::string without_lent_ca(std::string bundle);

}  // namespace space::agent
