#pragma once

#include <sys/types.h>

#include "agent_wire/command.h"
#include "common/fd.h"

namespace space::agent {

constexpr const char* kDefaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

// Our ends of a command that has been forked. None of them blocks.
struct Launched {
  pid_t pid = 0;
  Fd input;  // empty if the command takes none
  std::array<Fd, 2> output;
  Fd terminal;  // the master, which `input` and the first output are copies of
  // Ends without a byte once the program runs. Otherwise it gives an Ending, then the reason.
  Fd verdict;
};

// Starts the command as the leader of a new session in `cgroup`. It does not wait for the exec, so a slow
// disk does not hold up the agent.
Launched launch(const Command& command, const Fd& cgroup);

void set_window_size(const Fd& terminal, WindowSize size);

}  // namespace space::agent
