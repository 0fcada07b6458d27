// A pod is one sandbox. So is a container that is in no pod.
#pragma once

#include "client/client.h"
#include "space-runtime/image.h"
#include "space-runtime/mounts.h"
#include "space-runtime/state.h"

namespace space::runtime {

// The sandbox for a pod's first container. It is made while the caller does other work, and ends with the
// caller.
class NewPod {
 public:
  // `home` is the node's network namespace, and the caller is in the pod's.
  NewPod(const Root& root, const Container& first, const Json& config, const Mounts& mounts, const Fd& home);
  // Returns its id.
  std::string wait() const;

 private:
  Fd out_;
  Fd errors_;
  pid_t creator_ = 0;
};

// Gives the guest the container's image and copies, and its `guest_config`.
void furnish(const Root& root, const Client& client, const std::string& id, const Image& image,
             const Mounts& mounts, const Json& guest_config);
// Takes them away again, but for the image and what the pod's containers share.
void discard(const Client& client, const std::string& id);

}  // namespace space::runtime
