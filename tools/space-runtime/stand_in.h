// An engine knows a container, and each further process in it, by a pid of the host. That is a stand-in: it
// has the process's standard descriptors, passes its signals on, and exits as it does.
#pragma once

#include "client/session.h"
#include "sandbox/cgroup.h"
#include "space-runtime/companion.h"

namespace space::runtime {

// Tells the caller of fork_stand_in that the process is there.
using Ready = std::function<void()>;

// Runs `body` in a child that outlives us, and exits with what that returns. This returns once it has called
// `ready`, and throws what it throws before.
ProcessId fork_stand_in(const std::function<int(const Ready& ready)>& body);

// For a caller that stays in the foreground: passes signals on to that child, and returns its exit code.
int wait_in_foreground(const ProcessId& stand_in);

// Makes the standard descriptors a new terminal, and sends its master to the socket.
void open_console(const std::string& socket_path, WindowSize size);

// Runs the command with our standard descriptors and signals. Throws if it cannot be started, and otherwise
// calls `on_launch`.
Outcome stand_in_for(const Client& client, Command command, const Companion::Duties& duties,
                     const std::function<void(const Session&)>& on_launch);

// An engine learns of a kill for lack of memory only from the cgroup on the host. So this has the kernel make
// one there, of a child. The caller is in that cgroup.
void echo_oom_kill(const Cgroup& cgroup);

}  // namespace space::runtime
