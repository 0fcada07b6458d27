#include "cli/user_file.h"

#include <unistd.h>

#include "cli/environment.h"
#include "common/error.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"

namespace space {

std::optional<std::pair<uid_t, gid_t>> sudo_user() {
  const auto uid = parse_number(variable("SUDO_UID").value_or(""));
  const auto gid = parse_number(variable("SUDO_GID").value_or(""));
  if (!uid || !gid || geteuid() != 0) return std::nullopt;
  return std::pair(static_cast<uid_t>(*uid), static_cast<gid_t>(*gid));
}

Fd open_output_file(const std::string& path) {
  constexpr mode_t kMode = 0644;
  // O_EXCL follows no link.
  Fd made(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kMode));
  if (!made) return open_file(path, O_WRONLY | O_CREAT | O_TRUNC, kMode);
  const auto user = sudo_user();
  // Some file systems have no owners, and the output is worth more than its owner.
  if (user && fchown(made.get(), user->first, user->second) < 0)
    warn(Error::from_errno("change the owner", path).what());
  return made;
}

}  // namespace space
