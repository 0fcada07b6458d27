#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace space::agent {

struct Account {
  uid_t uid = 0;
  gid_t gid = 0;
  std::vector<gid_t> groups;
  std::string name;  // empty for a uid that the image does not list
  std::string home = "/";
};

// USER[:GROUP], each a name or a number, read as a container runtime reads it; empty is root. The files are
// parsed here, because a static program has no NSS and the image's C library may be any or none.
Account find_account(std::string_view user, std::string_view passwd, std::string_view group);
Account find_account(std::string_view user);

// Of users, or of groups. The file is read once, when the first name is asked for.
class Names {
 public:
  explicit Names(const char* file) : file_(file) {}
  // The number, if it has none.
  std::string of(id_t id);

 private:
  const char* file_;
  std::optional<std::map<id_t, std::string>> names_;
};

}  // namespace space::agent
