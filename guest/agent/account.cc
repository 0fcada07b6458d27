#include "agent/account.h"

#include <algorithm>
#include <optional>

#include "agent/system_file.h"
#include "common/error.h"
#include "common/text.h"

namespace space::agent {
namespace {

using Row = std::vector<std::string_view>;

// Both files begin with name, password and id.
constexpr std::size_t kName = 0;
constexpr std::size_t kId = 2;
constexpr std::size_t kUserGroup = 3;
constexpr std::size_t kUserHome = 5;
constexpr std::size_t kGroupMembers = 3;

std::optional<id_t> parse_id(std::string_view text) {
  const auto number = parse_number(text);
  if (!number || *number >= UINT32_MAX) return std::nullopt;
  return static_cast<id_t>(*number);
}

std::vector<Row> rows_of(std::string_view file, std::size_t last_column) {
  std::vector<Row> rows;
  for (const std::string_view line : split(file, '\n')) {
    Row row = split(line, ':');
    if (row.size() > last_column && parse_id(row[kId])) rows.push_back(std::move(row));
  }
  return rows;
}

const Row* find_row(const std::vector<Row>& rows, std::string_view key) {
  const auto found =
      std::ranges::find(rows, key, [&](const Row& row) { return row[parse_id(key) ? kId : kName]; });
  return found != rows.end() ? &*found : nullptr;
}

id_t id_of(const Row* row, std::string_view key, std::string_view kind) {
  if (const auto id = parse_id(row != nullptr ? (*row)[kId] : key)) return *id;
  if (key == "root") return 0;  // an image need not have the files at all
  throw Error(Exit::not_found, key, cat("no such ", kind, " in the guest"));
}

}  // namespace

Account find_account(std::string_view user, std::string_view passwd, std::string_view group) {
  const std::size_t colon = std::min(user.find(':'), user.size());
  const std::string_view user_key = colon == 0 ? "0" : user.substr(0, colon);
  const std::string_view group_key = user.substr(std::min(colon + 1, user.size()));
  const std::vector<Row> users = rows_of(passwd, kUserHome);
  const std::vector<Row> groups = rows_of(group, kGroupMembers);

  const Row* listed = find_row(users, user_key);
  Account account{.uid = id_of(listed, user_key, "user")};
  if (listed != nullptr) {
    account.name = (*listed)[kName];
    account.gid = parse_id((*listed)[kUserGroup]).value_or(0);
    if (!(*listed)[kUserHome].empty()) account.home = (*listed)[kUserHome];
  }
  if (!group_key.empty()) account.gid = id_of(find_row(groups, group_key), group_key, "group");
  account.groups = {account.gid};
  if (listed == nullptr || !group_key.empty()) return account;
  for (const Row& row : groups) {
    const gid_t gid = *parse_id(row[kId]);
    if (gid != account.gid && std::ranges::count(split(row[kGroupMembers], ','), account.name) > 0)
      account.groups.push_back(gid);
  }
  return account;
}

Account find_account(std::string_view user) {
  return find_account(user, read_system_file("/etc/passwd"), read_system_file("/etc/group"));
}

std::string Names::of(id_t id) {
  if (!names_) {
    names_.emplace();
    const std::string text = read_system_file(file_);
    for (const Row& row : rows_of(text, kId)) names_->emplace(*parse_id(row[kId]), row[kName]);
  }
  const auto found = names_->find(id);
  return found != names_->end() ? found->second : cat(id);
}

}  // namespace space::agent
