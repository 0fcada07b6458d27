// The variables that make programs trust the gateway, beside the CAs that the image or the user has named. No
// file of theirs is changed: a variable is pointed at a copy that has the gateway's CA too.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/json.h"

namespace space::agent {

// Where a program runs, which is the guest or a container in it. Paths are as that program sees them.
struct TrustPlace {
  std::string ca;          // the gateway's CA
  std::string ca_file;     // only that
  std::string bundle;      // that and the system's roots
  std::string java_store;  // the same
  std::string copies;      // a directory
  // Empty unless the path leads to a regular file.
  std::function<std::string(const std::string& path)> read;
  std::function<void(const std::string& name, const std::string& bytes)> write_copy;
};

// NAME=value, where the last of a name counts.
StringMap parse_variables(const std::vector<std::string>& assignments);

// The whole environment for a program that would have had `theirs`, in the directory `workdir`.
StringMap with_trust_variables(StringMap theirs, const std::string& workdir, const TrustPlace& place);

}  // namespace space::agent
