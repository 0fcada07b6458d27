// What a program takes from its environment. The libraries get it from here, through a Root.
#pragma once

#include "root/root.h"

namespace space {

// An empty one counts as unset.
std::optional<std::string> variable(const std::string& name);

// Whether `space serve` runs this program for a caller. The environment is then the server's, not the
// caller's.
bool is_served();
// The variable that has the value of the caller's variable `name`, for a --secret.
std::string secret_variable(const std::string& name);
constexpr std::string_view kServedSecretPrefix = "SPACE_SERVED_SECRET_";

constexpr const char* kDefaultSocket = "/run/space.sock";
// The server that carries out the caller's commands: SPACE_URL, or for an ordinary user the host's, if it has
// one.
std::optional<std::string> server_url();

// SPACE_ROOT as SPACE_TENANT sees it, with the variables as its overrides. It refuses a caller who is not
// root, and makes nothing.
Root open_root();

}  // namespace space
