// The three ways in which a sandbox comes to run. Each goes on to its end if the client leaves.
#pragma once

#include "front/e2b/sandbox.h"

namespace space::api::e2b {

Sandbox create_sandbox(Call& call);
// The second is whether it was paused.
std::pair<Sandbox, bool> connect_sandbox(Call& call, const std::string& id);
// A {sandbox} or an {error} for each child.
Json fork_sandbox(Call& call, const std::string& id);

constexpr std::chrono::seconds kUsualTimeout = 300s;
std::chrono::seconds seconds_in(const Json& json, std::chrono::seconds usual);

}  // namespace space::api::e2b
