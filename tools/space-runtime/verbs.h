// The operations of the OCI runtime specification, and those that runc adds.
#pragma once

#include "root/root.h"
#include "space-runtime/state.h"

namespace space::runtime {

struct Runtime {
  Root root;
  std::string states;  // the directory with one for each container
};

// How a new process meets its engine.
struct Attachment {
  std::optional<std::string> pid_file;
  std::optional<std::string> console_socket;
  bool in_foreground = false;

  // Throws unless there is a place for the terminal, if there is one.
  void check(const Json& process) const;
  void write_pid(const ProcessId& stand_in) const;
};

// These two return the stand-in, which is the caller's child.
ProcessId create(const Runtime& runtime, const std::string& id, const std::string& bundle,
                 const Attachment& attachment, bool systemd_cgroup);
ProcessId exec(const Runtime& runtime, const Container& container, const Json& process,
               const Attachment& attachment);

void start(const Runtime& runtime, const Container& container);
void kill(const Runtime& runtime, const Container& container, int signal, bool all);
void pause(const Runtime& runtime, const Container& container);
void resume(const Runtime& runtime, const Container& container);
void update(const Runtime& runtime, const Container& container, const Json& resources);
// With `force` it need not be stopped, nor exist.
void remove(const Runtime& runtime, const std::string& id, bool force);

}  // namespace space::runtime
