#pragma once

#include <functional>
#include <optional>
#include <string>

#include "client/local_client.h"

namespace space {

// Runs `action` as a client, through the server if there is one, of the sandbox `name`; without a name, or
// with "-", of each sandbox whose descriptor is on stdin, in turn. One that fails does not stop the others.
// Returns the first code that is not 0, with `failure_code`, if given, in place of that of an error. Nothing
// if stdin held no descriptor.
std::optional<int> for_each_sandbox(const std::optional<std::string>& name, std::optional<int> failure_code,
                                    const Wake& wake, const std::function<int(const Client&)>& action);

inline bool selects_by_descriptor(const std::optional<std::string>& name) { return !name || name == "-"; }

}  // namespace space
