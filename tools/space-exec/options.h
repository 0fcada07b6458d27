#pragma once

#include <optional>
#include <string>

#include "client/client.h"
#include "protocol/command.h"

namespace space::exec {

struct Options {
  std::optional<std::string> sandbox;
  // A command to start, with only what the user gave; or else a process to attach to.
  Command command;
  std::optional<std::uint64_t> process;
  Offsets from{};
  std::optional<std::chrono::milliseconds> grace;
  std::optional<std::string> result_file;
};

Options parse_options(int argc, char** argv);

// The command with the sandbox's environment, directory and user beneath the user's own.
Command with_defaults(Command command, const Client& client);

}  // namespace space::exec
