// What the jails of both VMMs have in common.
//
// The jail's root is a small tmpfs that exists only in the VMM's own mount namespace. It goes when the
// process does, so there is nothing to clean up, and nothing that the VMM wrote is left for root to trip
// over.
#pragma once

#include <sys/types.h>

#include <string>

#include "os/process.h"
#include "sandbox/cgroup.h"

namespace space {

struct Jail {
  std::string mount_point;  // an empty directory
  std::string live_dir;     // the sandbox's subvolume
  std::string log_fifo;
  const Cgroup& cgroup;
  const Fd& netns;
  uid_t uid;
  std::uint64_t largest_file_bytes;
  int console_fd;
  int log_fd;

  // Where the live subvolume is, as the VMM sees it. The directory is root's; only files in it are the VMM's.
  static constexpr const char* kLiveDir = "/vm";

  // Starts `request` as process 1 of new pid, mount, IPC and UTS namespaces, in the sandbox's cgroup and
  // network namespace, with resource limits and the tmpfs mounted. Its `prepare` then furnishes the jail.
  ProcessId spawn(Spawn request) const;
};

// For `prepare`: makes `target`, and shows `source` there. Nothing on it is setuid or a device.
enum class Binding { read, write, execute };
void bind_into_jail(const std::string& source, const std::string& target, Binding binding);

// Connects to a socket at the top of the process's jail. The VMM can put anything under that name, so no link
// is followed, and the listener must be that very process.
Fd connect_into_jail(const ProcessId& process, const char* name);

// Waits a little longer each time, for something that gives no event when it is ready.
class Backoff {
 public:
  explicit Backoff(const ProcessId& process) : pidfd_(process.open()) {}
  // Throws if the process has ended.
  void wait();

 private:
  Fd pidfd_;
  std::chrono::microseconds delay_{250};
};

}  // namespace space
