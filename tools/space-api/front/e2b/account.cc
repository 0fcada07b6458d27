#include "front/e2b/account.h"

#include <filesystem>

#include "api_wire/failure.h"
#include "common/text.h"
#include "front/guest_files.h"

namespace space::api::e2b {

Account Account::find(const Client& client, std::string name) {
  if (name.empty()) name = client.record().command.user;
  const StatusError unknown(401,
                            Error(Exit::denied, {}, cat("invalid username: '", name.substr(0, 80), '\'')));
  if (name.size() > kKiB || name.find('\0') != std::string::npos) throw StatusError(unknown);
  try {
    return {name, ask_agent(client, Message(Type::account).add(Field::user, name)).text(Field::path)};
  } catch (const Error& error) {
    if (!error.cause().ends_with(" in the guest")) throw;
    throw StatusError(unknown);
  }
}

std::string Account::resolve(std::string_view path) const {
  if (path.starts_with('/')) return plain_path(std::string(path));
  if (path == "~" || path.starts_with("~/")) path.remove_prefix(1);
  return plain_path(cat('/', home, '/', path));
}

std::string plain_path(const std::string& path) {
  if (path.size() >= kMaxText || path.find('\0') != std::string::npos)
    throw Error(Exit::usage, "the path", "is too long, or has a NUL byte");
  std::string plain = std::filesystem::path(path).lexically_normal();
  plain.erase(0, std::min(plain.find_first_not_of('/'), plain.size()) - 1);
  if (plain.size() > 1 && plain.ends_with('/')) plain.pop_back();
  return plain;
}

}  // namespace space::api::e2b
