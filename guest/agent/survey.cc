#include "agent/survey.h"

#include <poll.h>
#include <sys/inotify.h>

#include <array>
#include <map>

#include "agent_wire/tree_entry.h"
#include "common/file.h"

namespace space::agent {
namespace {

// Returns whether it is a directory.
bool send_entry(const std::string& path, const MessageSink& sink) {
  const auto status = status_of(path);
  if (!status) return false;
  Message entry(Type::entry);
  entry.add(Field::path, path).add(Field::mode, status->st_mode).add(Field::size, status->st_size);
  entry.add(Field::uid, status->st_uid).add(Field::gid, status->st_gid);
  if (S_ISLNK(status->st_mode)) entry.add(Field::target, read_link(path).value_or(""));
  sink(add_time(entry, status->st_mtim));
  return S_ISDIR(status->st_mode);
}

void send_children(const std::string& path, std::uint64_t depth, const MessageSink& sink) {
  for (const std::string& name : list_directory(path)) {
    if (send_entry(below(path, name), sink) && depth > 1) send_children(below(path, name), depth - 1, sink);
  }
}

void require_directory(const std::string& path) {
  if (!source_is_directory(path)) throw Error(Exit::usage, path, "not a directory");
}

Change change_of(std::uint32_t mask) {
  if ((mask & (IN_CREATE | IN_MOVED_TO)) != 0) return Change::created;
  if ((mask & IN_MODIFY) != 0) return Change::written;
  if ((mask & IN_DELETE) != 0) return Change::removed;
  if ((mask & IN_MOVED_FROM) != 0) return Change::renamed;
  return (mask & IN_ATTRIB) != 0 ? Change::attributes : Change::missed;
}

class Watcher {
 public:
  Watcher(std::string path, bool with_descendants, Channel& channel)
      : top_(std::move(path)), with_descendants_(with_descendants), channel_(channel) {
    add(top_, false);
  }

  int fd() const { return notices_.get(); }

  void read_notices() {
    alignas(inotify_event) std::array<char, 16384> buffer;
    const std::size_t size = read_some(fd(), buffer);
    for (std::size_t at = 0; at < size;) {
      const auto& event = *reinterpret_cast<const inotify_event*>(buffer.data() + at);
      take(event);
      at += sizeof event + event.len;
    }
  }

 private:
  // What a new directory got before it was watched is told as if it were made now.
  void add(const std::string& directory, bool is_new) {
    constexpr std::uint32_t kEvents = IN_CREATE | IN_MODIFY | IN_DELETE | IN_MOVE | IN_ATTRIB | IN_ONLYDIR;
    const int number = inotify_add_watch(fd(), directory.c_str(), kEvents);
    if (number < 0 && (errno == ENOENT || errno == ENOTDIR)) return;
    directories_[check(number, "watch", directory)] = directory;
    if (!with_descendants_) return;
    for (const std::string& name : list_directory(directory)) {
      const std::string path = below(directory, name);
      if (is_new) tell(Change::created, path);
      if (const auto status = status_of(path); status && S_ISDIR(status->st_mode)) add(path, is_new);
    }
  }

  void forget(const std::string& directory) {
    for (const auto& [number, path] : directories_) {
      if (path == directory || path.starts_with(directory + '/')) inotify_rm_watch(fd(), number);
    }
  }

  void take(const inotify_event& event) {
    if ((event.mask & IN_Q_OVERFLOW) != 0) return tell(Change::missed, top_);
    const auto directory = directories_.find(event.wd);
    if (directory == directories_.end()) return;
    if ((event.mask & IN_IGNORED) != 0) {
      if (directory->second == top_) throw Error(Exit::not_found, top_, "was removed");
      return void(directories_.erase(directory));
    }
    if (event.len == 0) return;  // the directory above tells of it
    const std::string path = below(directory->second, event.name);
    const Change change = change_of(event.mask);
    tell(change, path);
    if (!with_descendants_ || (event.mask & IN_ISDIR) == 0) return;
    if (change == Change::created) add(path, true);
    if (change == Change::renamed) forget(path);
  }

  void tell(Change change, const std::string& path) {
    channel_.send(
        Message(Type::changed).add(Field::change, static_cast<std::uint64_t>(change)).add(Field::path, path),
        Deadline::never());
  }

  std::string top_;
  bool with_descendants_;
  Channel& channel_;
  Fd notices_{check(inotify_init1(IN_CLOEXEC), "watch", top_)};
  std::map<int, std::string> directories_;
};

}  // namespace

void send_entries(const std::string& path, std::uint64_t depth, const MessageSink& sink) {
  if (!exists(path)) throw Error(Exit::not_found, path, "no such file or directory");
  if (depth > 0) require_directory(path);
  send_entry(path, sink);
  if (depth > 0) send_children(path, depth, sink);
}

void send_changes_in(const std::string& path, bool with_descendants, Channel& channel) {
  constexpr auto kLongestSilence = 2s;
  require_directory(path);
  Watcher watcher(path, with_descendants, channel);
  channel.send(Message(Type::done), Deadline::never());
  for (;;) {
    if (wait_for(watcher.fd(), POLLIN, kLongestSilence)) {
      watcher.read_notices();
    } else {
      channel.send(Message(Type::notice), Deadline::never());
    }
  }
}

}  // namespace space::agent
