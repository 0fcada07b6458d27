#include "agent/watcher.h"

#include <array>

#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr std::size_t kMostKeptWatches = 128;
constexpr std::size_t kMostKeptBytes = 1U << 20U;  // by each

Change change_of(std::uint32_t mask) {
  if ((mask & (IN_CREATE | IN_MOVED_TO)) != 0) return Change::created;
  if ((mask & IN_MODIFY) != 0) return Change::written;
  if ((mask & IN_DELETE) != 0) return Change::removed;
  if ((mask & IN_MOVED_FROM) != 0) return Change::renamed;
  return (mask & IN_ATTRIB) != 0 ? Change::attributes : Change::missed;
}

}  // namespace

Watcher::Watcher(const Message& request, MessageSink sink)
    : top_(request.text(Field::path)),
      with_descendants_(request.flag(Field::descendants)),
      sink_(std::move(sink)),
      notices_(check(inotify_init1(IN_CLOEXEC), "watch", top_)) {
  if (request.flag(Field::details)) surveyor_.emplace(true);
  require_directory(top_);
  add(top_, false);
}

void Watcher::read_notices() {
  alignas(inotify_event) std::array<char, 16384> buffer;
  const std::size_t size = read_some(fd(), buffer);
  for (std::size_t at = 0; at < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(buffer.data() + at);
    take(event);
    at += sizeof event + event.len;
  }
}

// What a new directory got before it was watched is told as if it were made now.
void Watcher::add(const std::string& directory, bool is_new) {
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

void Watcher::forget(const std::string& directory) {
  for (const auto& [number, path] : directories_) {
    if (path == directory || path.starts_with(directory + '/')) inotify_rm_watch(fd(), number);
  }
}

void Watcher::take(const inotify_event& event) {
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

void Watcher::tell(Change change, const std::string& path) {
  Message message(Type::changed);
  message.add(Field::change, static_cast<std::uint64_t>(change)).add(Field::path, path);
  message.add(Field::name, std::string_view(path).substr(std::min(path.size(), below(top_, "x").size() - 1)));
  if (surveyor_ && change != Change::removed && change != Change::renamed) surveyor_->describe(path, message);
  sink_(message);
}

void send_changes_in(const Message& request, Channel& channel) {
  constexpr auto kLongestSilence = 2s;
  const auto send = [&](const Message& message) { channel.send(message, Deadline::never()); };
  Watcher watcher(request, send);
  send(Message(Type::done));
  for (;;)
    wait_for(watcher.fd(), POLLIN, kLongestSilence) ? watcher.read_notices() : send(Message(Type::notice));
}

KeptWatches::Kept::Kept(const Message& request)
    : watcher(std::in_place, request, [this](const Message& change) { keep(change); }) {}

void KeptWatches::Kept::keep(const Message& change) {
  if (bytes > kMostKeptBytes) return;
  bytes += change.encoded().size();
  changes.push_back(bytes > kMostKeptBytes ? Message(Type::changed) : change);  // which reads as `missed`
}

void KeptWatches::Kept::catch_up() {
  try {
    if (watcher && wait_for(watcher->fd(), POLLIN, 0s)) watcher->read_notices();
  } catch (const std::exception& error) {
    failure = failure_message(error);
    watcher.reset();
  }
}

void KeptWatches::answer(const Message& request, const std::string& token, Channel& channel) {
  if (request.type() == Type::keep_watch) {
    if (watches_.size() >= kMostKeptWatches)
      throw Error(Exit::conflict, {}, cat("the guest has ", kMostKeptWatches, " watches already"), "end one");
    watches_.try_emplace(token, request);
  } else if (!watches_.contains(token)) {
    throw Error(Exit::not_found, token, "no such watch");
  } else if (request.type() == Type::end_watch) {
    watches_.erase(token);
  } else {
    Kept& kept = watches_.at(token);
    kept.catch_up();
    if (kept.failure && kept.changes.empty()) return channel.queue(*kept.failure);
    for (Message& change : std::exchange(kept.changes, {})) channel.queue(std::move(change));
    kept.bytes = 0;
  }
  channel.queue(Message(Type::done));
}

// A request earlier in the same turn may have ended a watch, so each is looked up again.
void KeptWatches::watch(PollSet& set) {
  for (const auto& [token, kept] : watches_) {
    if (!kept.watcher) continue;
    set.add(kept.watcher->fd(), POLLIN, [this, token = token] {
      if (watches_.contains(token)) watches_.at(token).catch_up();
    });
  }
}

}  // namespace space::agent
