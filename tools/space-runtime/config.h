// The parts of an OCI config.json that have no file of their own here.
#pragma once

#include <sys/types.h>

#include "space-runtime/mounts.h"

namespace space::runtime {

// The namespaces that a container's configuration asks for.
struct Namespaces {
  std::string network;          // a path; empty for a new one
  int fresh = 0;                // the flags of those that the guest makes
  std::map<pid_t, int> shared;  // those of other containers, by the pid that the engine knows each by

  static Namespaces of(const Json& config);
};

// What the agent needs to make the container, beside its first process: see docs/protocol.md.
Json guest_config(const Json& config, const Mounts& mounts);

// From the top of the hierarchy.
std::string cgroup_of(const Json& config, const std::string& id, bool is_systemd);

}  // namespace space::runtime
