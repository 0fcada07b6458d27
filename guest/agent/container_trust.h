// Trust by variables. They name files below the container's /dev, which is a file system of its own, so not
// even a mount point is left in a layer. They still hold after ca-certificates has written a new bundle.
#pragma once

#include <string>

#include "agent/container_root.h"
#include "common/json.h"

namespace space::agent {

constexpr const char* kTrustMountPoint = "/dev/.space";
// What is mounted there.
std::string trust_directory(const std::string& bundle);

// Writes those files into a directory in `bundle`.
void write_trust_files(const std::string& bundle, const ContainerRoot& root, const std::string& ca);

// For a container that is given the guest's own /dev. If that is read-only, the runtime cannot make it.
void make_mount_point(const Json& config);

// An OCI configuration with that directory mounted, the variables set, and one more poststop hook.
Json with_trust(Json config, const std::string& bundle, const Json& hook);

// An OCI process of that container, with the variables.
Json with_trust_variables(Json process, const std::string& bundle, const ContainerRoot& root);

}  // namespace space::agent
