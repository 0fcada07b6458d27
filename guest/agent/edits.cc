#include "agent/edits.h"

#include <sys/xattr.h>
#include <unistd.h>

#include "agent/survey.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

void make_parents(const std::string& path, const Message& request) {
  prepare_destination(path, {}, false, owner_in(request));
}

void replace_attributes(const std::string& path, const Message& request) {
  for (const std::string& start : request.all(Field::pattern)) {
    for (const std::string& name : attribute_names(path, start))
      check(removexattr(path.c_str(), name.c_str()), "remove an attribute of", path);
  }
  for (const std::string& attribute : request.all(Field::attribute)) {
    const std::string name = attribute.substr(0, attribute.find('='));
    const std::string value = attribute.substr(std::min(name.size() + 1, attribute.size()));
    check(setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0), cat("set ", name), path);
  }
}

// In place, as a program would: the file keeps its mode and its links, and those who watch it see the writes.
void write_in_place(const std::string& path, const Message& request, Channel& channel) {
  if (path.ends_with('/') || (open_if_exists(path, O_PATH) && source_is_directory(path)))
    throw Error(Exit::usage, path, "is a directory");
  make_parents(path, request);
  const Fd file = open_file(path, O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_NOCTTY, 0644);
  const Owner owner = owner_in(request);
  struct stat status{};
  check(fstat(file.get(), &status), "examine", path);
  if (S_ISREG(status.st_mode) && fchown(file.get(), owner.uid, owner.gid) < 0 && errno != EPERM)
    throw Error::from_errno("change the owner", path);
  channel.send(Message(Type::done), Deadline::never());
  for (Message piece = channel.receive(Deadline::never()); piece.type() != Type::file_end;
       piece = channel.receive(Deadline::never()))
    write_all(file.get(), piece.expect(Type::file_data).bytes(Field::data, kMaxData));
  replace_attributes(path, request);
}

void make_directory(const std::string& path, const Message& request) {
  if (exists(path)) {
    require_directory(path);
    throw Error(Exit::conflict, path, "exists already");
  }
  make_parents(below(path, "any"), request);
}

void move(const std::string& path, const Message& request) {
  const std::string target = request.text(Field::target);
  if (!exists(path)) throw Error(Exit::not_found, path, "no such file or directory");
  make_parents(target, request);
  check(rename(path.c_str(), target.c_str()), "move", path);
}

void set_access(const std::string& path, const Message& request) {
  const Fd object = open_source(path);
  const auto id = [&](Field field) {
    return static_cast<id_t>(request.has(field) ? request.number(field, UINT32_MAX - 1) : -1);
  };
  check(chown(object.proc_path().c_str(), id(Field::uid), id(Field::gid)), "change the owner", path);
  if (request.has(Field::mode))
    check(chmod(object.proc_path().c_str(), request.number(Field::mode, ALLPERMS)), "change the mode", path);
}

}  // namespace

Owner owner_in(const Message& request) {
  const Account account = find_account(request.text(Field::user));
  return {account.uid, account.gid};
}

bool is_edit(Type request) { return request >= Type::write && request <= Type::set_access; }

void edit(const Message& request, Channel& channel) {
  const std::string path = request.text(Field::path);
  if (request.type() == Type::write) return write_in_place(path, request, channel);
  if (request.type() == Type::make_directory) return make_directory(path, request);
  if (request.type() == Type::move) return move(path, request);
  if (request.type() == Type::set_access) return set_access(path, request);
  if (path == "/") throw Error(Exit::usage, path, "cannot be removed");
  remove_tree(path);
}

}  // namespace space::agent
