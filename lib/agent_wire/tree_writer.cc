#include "agent_wire/tree_writer.h"

#include <unistd.h>

#include "agent_wire/tree_entry.h"
#include "agent_wire/tree_reader.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

constexpr std::size_t kMaxLinkSourceBytes = 64U << 20U;

}  // namespace

TreeWriter::TreeWriter(const std::string& path, WriteRules rules) : path_(path), rules_(rules) {
  levels_.push_back({.directory = open_file(parent_of(path), O_RDONLY | O_DIRECTORY)});
}

void TreeWriter::accept(const Message& message) {
  if (finished()) message.unexpected();
  if (file_)
    return message.type() == Type::file_data ? write_data(message) : end_file(message.expect(Type::file_end));
  if (begun_ && message.type() == Type::directory_end) return leave_directory();
  accept_entry(message);
  begun_ = true;
}

void TreeWriter::accept_entry(const Message& message) {
  charge(kEntryCost);
  owner_ = rules_.owner;
  if (!rules_.from_guest && message.has(Field::uid)) {
    owner_ = {static_cast<uid_t>(message.number(Field::uid, UINT32_MAX)),
              static_cast<gid_t>(message.number(Field::gid, UINT32_MAX))};
  }
  if (message.type() == Type::directory) return enter_directory(message);
  if (message.type() == Type::file) return begin_file(message);
  if (!begun_) message.unexpected();
  if (message.type() == Type::symlink) return make_symlink(message);
  if (message.type() == Type::hard_link) return make_hard_link(message);
  message.expect(Type::skipped);
}

std::string TreeWriter::name_of(const Message& message) const {
  if (levels_.size() == 1) return path_ == "/" ? "." : name_of_copy(path_);
  return name_in(message);
}

std::string TreeWriter::path_of(const Message& message) const {
  if (levels_.size() == 1) return path_;
  std::string path = path_ == "/" ? "" : path_;
  for (std::size_t level = 2; level < levels_.size(); ++level) path += cat('/', levels_[level].name);
  return cat(path, '/', name_of(message));
}

Fd TreeWriter::enter(const Fd& parent, const std::string& name, const std::string& path) const {
  if (rules_.follows_links && !rules_.from_guest) {
    if (Fd directory{openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)})
      return directory;
  }
  return open_directory(parent, name, path);
}

void TreeWriter::enter_directory(const Message& message) {
  if (levels_.size() > kMaxTreeDepth) throw Violation("the directories are nested too deeply");
  const std::string path = path_of(message);
  const Fd& parent = levels_.back().directory;
  Level level{.name = name_of(message)};
  const bool is_new = mkdirat(parent.get(), level.name.c_str(), 0700) == 0;
  if (!is_new && errno != EEXIST) throw Error::from_errno("make the directory", path);
  level.directory = enter(parent, level.name, path);
  // A directory that was there keeps its owner and mode: it may be /tmp, or the user's home.
  if (is_new) {
    set_owner(level.directory, path);
    check(fchmod(level.directory.get(), mode_in(message)), "set the mode", path);
    level.modified = time_in(message);
  }
  levels_.push_back(std::move(level));
}

void TreeWriter::leave_directory() {
  const Level& level = levels_.back();
  if (level.modified) set_time(level.directory, *level.modified, level.name);
  levels_.pop_back();
}

void TreeWriter::begin_file(const Message& message) {
  file_mode_ = mode_in(message);
  file_modified_ = time_in(message);
  file_end_ = 0;
  file_.emplace(levels_.back().directory, name_of(message), path_of(message));
  file_->make_file();
  if (!message.has(Field::link_number)) return;

  if (message.number(Field::link_number) != link_sources_.size())
    throw Violation("link numbers out of order");
  std::string source;
  for (std::size_t level = 1; level < levels_.size(); ++level) source += cat(levels_[level].name, '/');
  source += name_of(message);
  link_source_bytes_ += sizeof(std::string) + source.size();
  if (link_source_bytes_ > kMaxLinkSourceBytes) throw Error(Exit::failed, path_, "too many hard links");
  link_sources_.push_back(std::move(source));
}

void TreeWriter::write_data(const Message& message) {
  const std::uint64_t offset = message.number(Field::offset);
  const std::string_view data = message.bytes(Field::data, kMaxData);
  if (offset < file_end_ || data.empty()) throw Violation("a file's data is out of order");
  // A byte after a hole takes a block of the disk, whatever its length.
  charge(offset > file_end_ ? std::max<std::uint64_t>(data.size(), 4096) : data.size());
  file_end_ = offset;
  for (std::string_view rest = data; !rest.empty();) {
    const ssize_t count =
        pwrite(file_->object().get(), rest.data(), rest.size(), static_cast<off_t>(file_end_));
    rest.remove_prefix(check(count, "write", file_->path()));
    file_end_ += count;
  }
}

void TreeWriter::end_file(const Message& message) {
  const std::uint64_t size = message.number(Field::size);
  const Fd& object = file_->object();
  const std::string& path = file_->path();
  if (size < file_end_) throw Violation("a file is shorter than its data");
  if (size > file_end_) check(ftruncate(object.get(), static_cast<off_t>(size)), "write", path);
  set_owner(object, path);  // first, because it clears the setuid bit
  check(fchmod(object.get(), file_mode_), "set the mode", path);
  set_time(object, file_modified_, path);
  file_->commit(rules_.flush);
  file_.reset();
}

void TreeWriter::make_symlink(const Message& message) {
  StagedEntry link(levels_.back().directory, name_of(message), path_of(message));
  link.make_symlink(message.text(Field::target));
  set_owner(link.object(), link.path());
  set_time(link.object(), time_in(message), link.path());
  if (rules_.from_guest) mark_as_from_guest(link.object(), time_in(message));
  link.commit();
}

void TreeWriter::make_hard_link(const Message& message) {
  const std::uint64_t number = message.number(Field::link_number);
  if (number >= link_sources_.size()) throw Violation("a hard link to a file that was not sent");
  StagedEntry link(levels_.back().directory, name_of(message), path_of(message));
  const std::vector<std::string_view> names = split(link_sources_[number], '/');
  Fd directory = open_directory(levels_.front().directory, ".", link.path());
  for (std::size_t index = 0; index + 1 < names.size(); ++index) {
    directory = enter(directory, std::string(names[index]), link.path());
  }
  link.make_hard_link(directory, std::string(names.back()));
  link.commit();
}

void TreeWriter::set_owner(const Fd& object, const std::string& path) const {
  if (!owner_) return;
  check(fchownat(object.get(), "", owner_->uid, owner_->gid, AT_EMPTY_PATH), "change the owner", path);
}

mode_t TreeWriter::mode_in(const Message& message) const {
  const auto mode = static_cast<mode_t>(message.number(Field::mode, ALLPERMS));
  return rules_.from_guest ? mode & ~(S_ISUID | S_ISGID) : mode;
}

void TreeWriter::charge(std::uint64_t bytes) {
  if (bytes > rules_.limit - written_)
    throw Error(Exit::failed, path_, cat("the copy is larger than ", rules_.limit, " bytes"));
  written_ += bytes;
}

}  // namespace space
