#include "cli/environment.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

namespace space {

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

bool is_served() { return variable("SPACE_SERVED").has_value(); }

std::string secret_variable(const std::string& name) {
  return is_served() ? std::string(kServedSecretPrefix) + name : name;
}

std::optional<std::string> server_url() {
  if (auto url = variable("SPACE_URL")) return url;
  std::error_code ignored;
  if (geteuid() == 0 || !std::filesystem::is_socket(kDefaultSocket, ignored)) return std::nullopt;
  return std::string("unix:") + kDefaultSocket;
}

Root open_root() {
  if (geteuid() != 0) throw Error(Exit::unsupported, {}, "must be run as root", "use sudo");
  std::string path = std::filesystem::weakly_canonical(
      std::filesystem::absolute(variable("SPACE_ROOT").value_or("/var/lib/space")));
  while (path.size() > 1 && path.ends_with('/')) path.pop_back();
  return Root(std::move(path), variable).of_tenant(variable("SPACE_TENANT").value_or(""));
}

}  // namespace space
