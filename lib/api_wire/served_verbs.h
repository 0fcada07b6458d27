// All that the server runs as root for a caller: which programs, and with which arguments.
//
// The one table serves both ends. The command line reads its flags by it, and the server's root side makes an
// argument vector of the typed result. Nothing in it names a file, a process or a command of the host.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/json.h"

namespace space {

struct Parameter {
  enum class Kind { flag, value, optional_value, list, operand, optional_operand, operands };

  Kind kind;
  std::string key;  // and the long flag, with '-' for '_'
  std::string letter = {};

  bool is_operand() const { return kind >= Kind::operand; }
  std::string flag() const;
};

// Some read their input here: a build's stdin has the archive of its context, and a step's is for
// descriptors.
constexpr int kRequestFd = 3;

struct ServedVerb {
  enum class Input { none, spec, policy, policy_with_secrets, build };

  std::string name;
  std::vector<std::string> words;  // the program, and its first arguments
  std::vector<Parameter> parameters = {};
  // The member "input" is a JSON object, which the program reads.
  Input input = Input::none;

  bool has(std::string_view key) const;
  // Operands first, and each option as one word. Throws Exit::usage for a member that it does not have.
  std::vector<std::string> command_line(const Json& arguments) const;
};

std::span<const ServedVerb> served_verbs();
// Null if there is none.
const ServedVerb* find_served_verb(std::string_view name);

}  // namespace space
