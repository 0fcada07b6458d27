#include "sandbox/netns.h"

#include <sched.h>

#include <cstdlib>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space {

bool has_netns(const Root& root, std::string_view id) { return is_mount_point(root.netns_path(id)); }

Fd open_netns(const Root& root, std::string_view id) {
  if (!has_netns(root, id))
    throw Error(Exit::conflict, {}, "has no network namespace", "space-net comes first");
  return open_file(root.netns_path(id), O_RDONLY);
}

InNetns::InNetns(const Fd& netns) : home_(open_file("/proc/thread-self/ns/net", O_RDONLY)) {
  check(setns(netns.get(), CLONE_NEWNET), "enter the network namespace");
}

InNetns::~InNetns() {
  // To go on in the wrong namespace would be worse.
  if (setns(home_.get(), CLONE_NEWNET) < 0) std::abort();
}

Fd made_in(const Fd& netns, const std::function<Fd()>& make) {
  if (!netns) return make();
  const InNetns inside(netns);
  return make();
}

uid_t sandbox_uid(const Fd& netns, Role role) {
  constexpr ino_t kFirstInode = 0xf0000000;  // the kernel's PROC_DYNAMIC_FIRST; it hands out the lowest free
  // Above the range that systemd gives to containers, and below 2^31, which some programs take as negative.
  constexpr uid_t kFirstUid = 0x70000000;
  constexpr uid_t kUidsEach = 8;
  constexpr ino_t kMostNamespaces = 1U << 24U;

  struct stat status{};
  check(fstat(netns.get(), &status), "examine the network namespace");
  if (status.st_ino < kFirstInode || status.st_ino - kFirstInode >= kMostNamespaces) {
    throw Error(Exit::unsupported, cat("namespace ", status.st_ino), "no uid can be derived from its number");
  }
  return kFirstUid + static_cast<uid_t>(status.st_ino - kFirstInode) * kUidsEach + static_cast<uid_t>(role);
}

}  // namespace space
