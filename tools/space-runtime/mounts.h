// A container's mounts, as its guest can have them.
#pragma once

#include <string>
#include <vector>

#include "common/json.h"

namespace space::runtime {

// Where a container's files are in the guest.
struct GuestPaths {
  std::string memory;
  std::string disk;

  explicit GuestPaths(const std::string& id) : memory("/run/pod/" + id), disk("/var/lib/pod/" + id) {}
};

// What takes the place of a bind mount, since Firecracker shares no directory.
struct Copy {
  std::string source;                          // on the host
  std::string path;                            // in the guest
  std::string destination;                     // in the container
  bool is_shared = false;                      // by the pod's containers; it begins empty
  std::uint64_t memory_bytes = 0;              // if it is a tmpfs of its own: the size of that
  bool follows = false;                        // the source's changes are sent on
  bool returns = false;                        // it is copied back when the container ends
  std::vector<std::string> mount_points = {};  // of the mounts inside it, as patterns
};

struct Mounts {
  Json plan = Json::array();
  std::vector<Copy> copies;

  // `pod` is the id of the pod's first container.
  static Mounts of(const Json& config, const std::string& bundle, const std::string& id,
                   const std::string& pod);
};

constexpr const char* kResolvConf = "/etc/resolv.conf";

}  // namespace space::runtime
