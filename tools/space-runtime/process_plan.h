#pragma once

#include "agent_wire/command.h"
#include "common/json.h"

namespace space::runtime {

// The command for an OCI `process`, and the part of its plan that says who it is and what it may do. It takes
// no input, and has no containment yet.
struct ProcessPlan {
  Command command;
  Json plan;

  static ProcessPlan of(const Json& process);
};

}  // namespace space::runtime
