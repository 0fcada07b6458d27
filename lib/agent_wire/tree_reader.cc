#include "agent_wire/tree_reader.h"

#include <unistd.h>

#include <map>
#include <thread>

#include "agent_wire/listing.h"
#include "agent_wire/tree_entry.h"
#include "common/file.h"
#include "common/text.h"

namespace space {
namespace {

constexpr off_t kStatBlock = 512;

// A file system's clock moves in ticks: of some milliseconds, or of up to two seconds if it keeps no
// fractions. An edit in the tick of the one before leaves the time as it is, and the next sync would miss it.
// So a file is read only once that tick is over.
void await_end_of_tick(timespec modified) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  if (modified.tv_sec > now.tv_sec || modified.tv_sec < now.tv_sec - 2) return;
  const auto age = 1s * (now.tv_sec - modified.tv_sec) + 1ns * (now.tv_nsec - modified.tv_nsec);
  if (age >= 0s) std::this_thread::sleep_for((modified.tv_nsec == 0 ? 2020ms : 20ms) - age);
}

// It works through descriptors, so that a name swapped for a link meanwhile cannot lead it out of the tree.
class TreeReader {
 public:
  // With a listing, it reads only what is wanted there.
  TreeReader(const MessageSink& sink, const Listing* listing, Owners owners)
      : sink_(sink), listing_(listing), owners_(owners) {}

  // `object` is an O_PATH descriptor; `path` is for errors; `index` is its place in the listing.
  void visit(const Fd& object, const std::string& name, const std::string& path, std::size_t depth,
             std::size_t index) {
    struct stat status{};
    check(fstat(object.get(), &status), "examine", path);
    if (S_ISDIR(status.st_mode)) {
      sink_(entry(Type::directory, name, status));
      visit_children(object, path, depth + 1, index);
      sink_(Message(Type::directory_end));
    } else if (S_ISREG(status.st_mode)) {
      if (listing_ != nullptr) await_end_of_tick(status.st_mtim);
      visit_file(object, name, path, status);
    } else if (S_ISLNK(status.st_mode)) {
      const ssize_t length =
          check(readlinkat(object.get(), "", buffer_.data(), kMaxText), "read the link", path);
      sink_(entry(Type::symlink, name, status).add(Field::target, std::string_view(buffer_.data(), length)));
    } else if (depth == 0) {
      throw Error(Exit::usage, path, "neither a regular file nor a directory");
    } else {
      sink_(Message(Type::skipped).add(Field::name, name));
    }
  }

 private:
  Message entry(Type type, const std::string& name, const struct stat& status) const {
    Message message(type);
    if (owners_ == Owners::told) message.add(Field::uid, status.st_uid).add(Field::gid, status.st_gid);
    return add_time(message.add(Field::name, name).add(Field::mode, status.st_mode & ALLPERMS),
                    status.st_mtim);
  }

  void visit_children(const Fd& directory, const std::string& path, std::size_t depth, std::size_t index) {
    if (depth > kMaxTreeDepth) throw Error(Exit::failed, {}, "the directories are nested too deeply");
    const auto visit_child = [&](const std::string& name, std::size_t child_index) {
      const std::string child_path = cat(path, '/', name);
      const Fd child(openat(directory.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
      if (!child && errno == ENOENT) return;  // removed since the listing
      check(child.get(), "open", child_path);
      visit(child, name, child_path, depth, child_index);
    };
    if (listing_ == nullptr) {
      for (const std::string& name : list_directory(directory.proc_path())) visit_child(name, 0);
      return;
    }
    for (const std::size_t child : listing_->children(index)) {
      if ((*listing_)[child].wanted) visit_child((*listing_)[child].name, child);
    }
  }

  void visit_file(const Fd& object, const std::string& name, const std::string& path,
                  const struct stat& status) {
    Message header = entry(Type::file, name, status);
    if (status.st_nlink > 1) {
      const auto [known, is_new] =
          link_numbers_.try_emplace({status.st_dev, status.st_ino}, link_numbers_.size());
      if (!is_new)
        return sink_(Message(Type::hard_link).add(Field::name, name).add(Field::link_number, known->second));
      header.add(Field::link_number, known->second);
    }
    const Fd file(check(open(object.proc_path().c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), "open", path));
    sink_(header);
    const off_t size = send_content(file, path, status);
    sink_(Message(Type::file_end).add(Field::size, size));
  }

  // Returns the size that the file turned out to have. One that keeps growing is cut at its first size.
  off_t send_content(const Fd& file, const std::string& path, const struct stat& status) {
    const bool sparse = status.st_blocks * kStatBlock < status.st_size;
    // Files in /proc claim to be empty.
    if (!sparse) return send_range(file, path, 0, status.st_size > 0 ? status.st_size : INT64_MAX);
    for (off_t offset = 0; offset < status.st_size;) {
      const off_t start = lseek(file.get(), offset, SEEK_DATA);
      if (start < 0 && errno == ENXIO) break;
      check(start, "seek", path);
      const off_t end = std::min(check(lseek(file.get(), start, SEEK_HOLE), "seek", path), status.st_size);
      offset = send_range(file, path, start, end);
      if (offset < end) return offset;
    }
    return status.st_size;
  }

  // Returns where it stopped: at `end`, or at the end of the file.
  off_t send_range(const Fd& file, const std::string& path, off_t offset, off_t end) {
    while (offset < end) {
      const std::size_t wanted = std::min<std::size_t>(buffer_.size(), end - offset);
      const ssize_t count = check(pread(file.get(), buffer_.data(), wanted, offset), "read", path);
      if (count == 0) break;
      sink_(Message(Type::file_data)
                .add(Field::offset, offset)
                .add(Field::data, std::string_view(buffer_.data(), count)));
      offset += count;
    }
    return offset;
  }

  const MessageSink& sink_;
  const Listing* listing_;
  Owners owners_;
  std::string buffer_ = std::string(kMaxData, '\0');
  std::map<std::pair<dev_t, ino_t>, std::uint64_t> link_numbers_;
};

}  // namespace

Fd open_source(const std::string& path) {
  Fd source = open_if_exists(path, O_PATH);
  if (!source) throw Error(Exit::not_found, path, "no such file or directory");
  return source;
}

void read_tree(const std::string& path, const MessageSink& sink, Owners owners) {
  TreeReader(sink, nullptr, owners).visit(open_source(path), "", path, 0, 0);
}

void read_wanted(const std::string& path, const Listing& listing, const MessageSink& sink, Owners owners) {
  TreeReader(sink, &listing, owners).visit(open_source(path), "", path, 0, 0);
}

bool source_is_directory(const std::string& path) {
  struct stat status{};
  check(fstat(open_source(path).get(), &status), "examine", path);
  return S_ISDIR(status.st_mode);
}

}  // namespace space
