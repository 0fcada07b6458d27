#pragma once

#include <sys/types.h>

#include <functional>
#include <string_view>

#include "common/fd.h"
#include "root/root.h"

namespace space {

bool has_netns(const Root& root, std::string_view id);
// Throws Exit::conflict if space-net has not run.
Fd open_netns(const Root& root, std::string_view id);

// Puts this process in a network namespace for a scope. Sockets made meanwhile stay in it.
class InNetns {
 public:
  explicit InNetns(const Fd& netns);
  InNetns(const InNetns&) = delete;
  InNetns& operator=(const InNetns&) = delete;
  ~InNetns();

 private:
  Fd home_;
};

// What `make` returns when it is called in that namespace, or in ours if `netns` is empty.
Fd made_in(const Fd& netns, const std::function<Fd()>& make);

enum class Role { vmm, logger, front, resolver };

// A uid that nothing else on the host has, in any root, for as long as the namespace lives: the kernel keeps
// the inode numbers of namespaces unique. A process under it must therefore be in the namespace or hold it
// open.
uid_t sandbox_uid(const Fd& netns, Role role);

}  // namespace space
