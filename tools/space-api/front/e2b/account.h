// The user on whose behalf a request acts in the guest.
#pragma once

#include "client/client.h"

namespace space::api::e2b {

struct Account {
  std::string name;
  std::string home;

  // An empty name is the sandbox's own user. Throws a 401 if the guest has no such user.
  static Account find(const Client& client, std::string name);
  // A relative path, and one that begins with ~, starts at home.
  std::string resolve(std::string_view path) const;
};

// Without dots or a final slash. `path` is absolute. Throws Exit::usage.
std::string plain_path(const std::string& path);

}  // namespace space::api::e2b
