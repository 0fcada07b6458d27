// The flags of space-create, apart from where its sandbox is made.
#pragma once

#include "cli/variable_flags.h"
#include "pipe/spec_flags.h"

namespace space {

struct CreateFlags {
  std::optional<std::string> spec_file, keep_for, request_id;
  SpecFlags options;
  VariableFlags variables;
  std::vector<std::string> labels, caches, ports;
  bool cold = false;
  bool no_pool = false;
  bool needs_command = false;
  bool image_drive = false;

  void add_to(CommandLine& command_line);
  Spec spec() const;
};

}  // namespace space
