#include "transfer/place.h"

#include "cli/user_file.h"
#include "common/text.h"
#include "common/units.h"

namespace space {

Place parse_place(const std::string& text) {
  if (text.empty()) throw Error(Exit::usage, {}, "a path is empty");
  if (text == "-")
    throw Error(Exit::usage, {}, "stdin and stdout cannot be copied", "use `space exec -i` with cat or tar");
  const std::size_t colon = text.find_first_of(":/");
  if (colon == 0 || colon == std::string::npos || text[colon] == '/') return {std::nullopt, text};
  const std::string path = text.substr(colon + 1);
  return {text.substr(0, colon), path.empty() ? "." : path};
}

void check_direction(const Place& source, const Place& destination, bool has_user, bool has_limit) {
  if (source.sandbox.has_value() == destination.sandbox.has_value()) {
    throw Error(Exit::usage, {}, "exactly one side must be NAME:PATH",
                "write a local path with a colon as ./a:b");
  }
  if (source.sandbox ? has_user : has_limit)
    throw Error(Exit::usage, {}, "--user applies only to a copy in, and --limit only to a copy out");
}

WriteRules host_rules(const std::optional<std::string>& limit) {
  const auto user = sudo_user();
  return {.owner = user ? std::optional(Owner{user->first, user->second}) : std::nullopt,
          .from_guest = true,
          .limit = limit ? parse_size(*limit, "--limit") : UINT64_MAX};
}

}  // namespace space
