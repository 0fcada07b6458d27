#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/fd.h"

namespace space {

// A process, told apart from any later one with the same pid. It can be stored: a reboot does not fool it.
struct ProcessId {
  pid_t pid = 0;
  std::uint64_t start_ticks = 0;
  std::string boot;

  static ProcessId of(pid_t pid);  // throws Exit::not_found

  // A pidfd, which turns readable when the process ends; empty if it has ended.
  Fd open() const;
  bool alive() const { return static_cast<bool>(open()); }
  // Whether a signal has stopped it. It is alive then, but answers nothing.
  bool stopped() const;
  // Does nothing if the process has ended.
  void signal(int number) const;
  // Whether it had ended by the deadline.
  bool wait(Deadline deadline) const;
  bool operator==(const ProcessId&) const = default;
};

// What /proc/PID/stat says.
struct ProcessStatus {
  std::string name;
  char state;  // 'T' if a signal has stopped it, and 't' if a debugger has
  std::uint64_t start_ticks;
};
std::optional<ProcessStatus> process_status(pid_t pid);

const std::string& boot_id();

struct Spawn {
  // argv[0] is a path, or a name to look up in PATH and then in the system's directories.
  std::vector<std::string> argv;
  // The whole environment, as NAME=value; ours if absent.
  std::optional<std::vector<std::string>> env;
  // Laid over that environment.
  std::map<std::string, std::string> variables;
  // The child's number to our descriptor. It gets no other, and /dev/null for whichever of 0 to 2 is left
  // out.
  std::map<int, int> fds;
  // A long-lived child: its own session and / as its directory. Otherwise it gets SIGKILL when we die.
  bool detach = false;
  // CLONE_NEW* flags.
  std::uint64_t namespaces = 0;
  // Runs in the child, which still has all our descriptors. What it throws is thrown by spawn().
  std::function<void()> prepare;
  // The file to execute, if it is not the one that argv[0] names.
  std::string program = {};
  // A directory of cgroup v2 for it to begin in.
  int cgroup = -1;
};

// Returns once the program has been executed. The caller must have a single thread.
ProcessId spawn(const Spawn& request);

// The exit code, or 128 plus the signal's number.
int wait_for_child(pid_t pid);
inline int run(const Spawn& request) { return wait_for_child(spawn(request).pid); }
// Returns the program's stdout. If it fails, throws with the last lines of its stderr.
std::string output_of(Spawn request);

std::optional<std::string> find_program(const std::string& name);
// Programs of this same installation: in bin, and in libexec/space.
std::string tool_path(std::string_view name);
std::string helper_path(std::string_view name);
// Its data, in share/space.
std::string data_path(std::string_view name);

// For good: no groups, no capabilities, no new privileges. The gid is the same number.
void become_user(uid_t uid);

}  // namespace space
