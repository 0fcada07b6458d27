#pragma once

#include "btrfs/volume.h"
#include "installation/installation.h"
#include "sandbox/sandbox.h"

namespace space {

struct LaunchOptions {
  Installation installation;
  // Boot the disk if the snapshot cannot be loaded here.
  bool or_boot = false;
  // For the whole launch, beside the budgets of its parts.
  Deadline deadline = Deadline::never();
  // The guest must not run before that has ended.
  bool gateway_is_starting = false;
};

// Takes a sandbox that has no VM to `running`, which is left to the caller to save. If that fails, the
// sandbox is as it was.
void launch_sandbox(Sandbox& sandbox, const Volume& volume, const std::string& vmm_name,
                    const LaunchOptions& options);

}  // namespace space
