// Commands and their fates, as both ends know them.
#pragma once

#include <array>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "agent_wire/message.h"

namespace space {

// A process's output streams. A terminal has only the first.
using Stream = std::size_t;
constexpr Stream kStdout = 0;
constexpr Stream kStderr = 1;
constexpr std::array<Stream, 2> kStreams{kStdout, kStderr};

// A place in a process's output: how many bytes of each stream lie before it.
using Offsets = std::array<std::uint64_t, 2>;
Message& add_offsets(Message& message, const Offsets& offsets);
Offsets offsets_in(const Message& message);

struct WindowSize {
  std::uint16_t rows = 24;
  std::uint16_t columns = 80;
};
Message& add_window(Message& message, WindowSize size);
WindowSize window_in(const Message& message);

// What makes a command a container, or a further process in one.
struct Containment {
  std::string plan;                 // JSON: see docs/protocol.md
  std::string filter;               // for seccomp, as BPF
  std::uint64_t within = 0;         // the container's first process, unless this is it
  std::vector<std::string> limits;  // FILE=value, for its cgroup
};

struct Command {
  std::vector<std::string> argv;
  std::vector<std::string> environment;  // NAME=value; the last of a name wins
  std::string workdir;
  std::string user;                      // USER[:GROUP], by name or number
  std::chrono::milliseconds timeout{0};  // 0 is none
  bool detached = false;
  bool takes_input = false;
  std::optional<WindowSize> terminal;
  // An agent that does not know the request `account` skips these three.
  bool outlives_client = false;  // once its client has gone, its output is dropped rather than held up
  bool awaits_output = false;    // it has not ended while a descendant holds its output open
  std::string note = {};         // is listed with it while it runs
  // Only for the request `start_contained`.
  std::optional<Containment> containment = {};
};
Message& add_command(Message& message, const Command& command);
Command command_in(const Message& message);

enum class Ending : std::uint8_t { exited = 0, signalled = 1, timed_out = 2, not_found = 3, cannot_run = 4 };

struct Outcome {
  Ending ending = Ending::exited;
  int code = 0;                // the exit code, or the signal's number
  bool out_of_memory = false;  // the kernel killed the process, or one of its descendants
  std::string detail;          // why it could not run
  // What it took, with its descendants. An older agent does not say.
  std::optional<std::uint64_t> duration_us;
  std::optional<std::uint64_t> cpu_time_us;
  std::optional<std::uint64_t> peak_memory_bytes;
};
Message& add_outcome(Message& message, const Outcome& outcome);
Outcome outcome_in(const Message& message);

enum class ProcessState : std::uint8_t {
  running = 0,
  blocked = 1,    // its spool is full of output that no client has taken
  lingering = 2,  // it has ended, but left descendants
  ended = 3,
};

}  // namespace space
