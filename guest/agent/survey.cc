#include "agent/survey.h"

#include <sys/xattr.h>

#include <array>

#include "agent_wire/tree_entry.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

void add_attributes(const std::string& path, Message& message) {
  for (const std::string& name : attribute_names(path, "user.")) {
    std::array<char, kMaxText> buffer;
    const ssize_t size = getxattr(path.c_str(), name.c_str(), buffer.data(), buffer.size());
    const std::string_view value(buffer.data(), std::max<ssize_t>(size, 0));
    if (size >= 0 && value.find('\0') == std::string_view::npos)
      message.add(Field::attribute, cat(name, '=', value));
  }
}

void send_entry(Surveyor& surveyor, const std::string& path, std::uint64_t depth, bool is_top,
                const MessageSink& sink) {
  Message entry(Type::entry);
  if (!surveyor.describe(path, entry.add(Field::path, path))) return;
  sink(entry);
  if (depth == 0 || !(is_top || S_ISDIR(entry.number(Field::mode)))) return;
  for (const std::string& name : list_directory(path))
    send_entry(surveyor, below(path, name), depth - 1, false, sink);
}

}  // namespace

bool Surveyor::describe(const std::string& path, Message& message) {
  const auto status = status_of(path);
  if (!status) return false;
  message.add(Field::mode, status->st_mode).add(Field::size, status->st_size);
  add_time(message.add(Field::uid, status->st_uid).add(Field::gid, status->st_gid), status->st_mtim);
  if (S_ISLNK(status->st_mode)) message.add(Field::target, read_link(path).value_or(""));
  if (!with_details_) return true;

  message.add(Field::user, users_.of(status->st_uid)).add(Field::group, groups_.of(status->st_gid));
  message.add(Field::accessed, std::max<time_t>(status->st_atime, 0));
  message.add(Field::status_changed, std::max<time_t>(status->st_ctime, 0));
  add_attributes(path, message);
  if (struct stat real{}; S_ISLNK(status->st_mode) && stat(path.c_str(), &real) == 0) {
    message.add(Field::real_mode, real.st_mode);
    std::array<char, PATH_MAX> whole;
    if (realpath(path.c_str(), whole.data()) != nullptr)
      message.add(Field::real_path, std::string_view(whole.data()));
  }
  return true;
}

std::vector<std::string> attribute_names(const std::string& path, std::string_view start) {
  std::array<char, kMaxText> list;  // ext4 keeps a file's attributes in one block
  const ssize_t size = std::max<ssize_t>(listxattr(path.c_str(), list.data(), list.size()), 0);
  std::vector<std::string> names;
  for (const std::string_view name : split({list.data(), static_cast<std::size_t>(size)}, '\0')) {
    if (name.starts_with(start)) names.emplace_back(name);
  }
  return names;
}

void send_entries(const Message& request, const MessageSink& sink) {
  const std::string path = request.text(Field::path);
  const std::uint64_t depth = request.number(Field::depth, kMaxTreeDepth);
  if (!exists(path)) throw Error(Exit::not_found, path, "no such file or directory");
  if (depth > 0) require_directory(path);
  Surveyor surveyor(request.flag(Field::details));
  send_entry(surveyor, path, depth, true, sink);
}

void require_directory(const std::string& path) {
  if (!source_is_directory(path)) throw Error(Exit::usage, path, "not a directory");
}

}  // namespace space::agent
