// The commands that a sandbox's agent knows of.
#pragma once

#include "agent_wire/command.h"
#include "client/client.h"

namespace space {

struct ProcessEntry {
  std::uint64_t id;
  std::uint64_t pid;
  ProcessState state;
  std::int64_t started;
  bool detached;
  bool terminal;
  bool collected;
  Offsets output;
  std::vector<std::string> argv;
  std::optional<Outcome> outcome;
  std::string note;

  const char* state_name() const;
  // Its own client saw it end.
  bool is_history() const { return state == ProcessState::ended && collected && !detached; }
  Json to_json(const Record& record) const;
};

std::vector<ProcessEntry> list_processes(const Client& client);
// To the command, and as a rule to all that it has started.
void signal_process(const Client& client, std::uint64_t process, int signal, bool descendants = true);

}  // namespace space
