// How a directory changes.
#pragma once

#include <sys/inotify.h>

#include <map>

#include "agent/survey.h"
#include "agent_wire/channel.h"
#include "os/poll_set.h"

namespace space::agent {

class Watcher {
 public:
  // For a `watch` or a `keep_watch`. The sink gets a `changed` for each change.
  Watcher(const Message& request, MessageSink sink);

  int fd() const { return notices_.get(); }
  // Call when fd() is readable. Throws when the directory is gone.
  void read_notices();

 private:
  void add(const std::string& directory, bool is_new);
  void forget(const std::string& directory);
  void take(const inotify_event& event);
  void tell(Change change, const std::string& path);

  std::string top_;
  bool with_descendants_;
  std::optional<Surveyor> surveyor_;
  MessageSink sink_;
  Fd notices_;
  std::map<int, std::string> directories_;
};

// Sends `done`, and then each change. Throws when the host or the directory is gone.
[[noreturn]] void send_changes_in(const Message& request, Channel& channel);

// Watches that outlast the connection that began them, and keep their changes until those are asked for.
class KeptWatches {
 public:
  // To a `keep_watch`, `changes` or `end_watch`.
  void answer(const Message& request, const std::string& token, Channel& channel);
  void watch(PollSet& set);

 private:
  struct Kept {
    explicit Kept(const Message& request);
    void keep(const Message& change);
    void catch_up();

    std::vector<Message> changes;
    std::size_t bytes = 0;
    std::optional<Message> failure;
    std::optional<Watcher> watcher;  // until the failure
  };

  std::map<std::string, Kept> watches_;
};

}  // namespace space::agent
