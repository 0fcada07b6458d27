#include "space-list/follow.h"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "cli/tool.h"
#include "os/poll_set.h"
#include "pipe/descriptor.h"
#include "sandbox/sandbox.h"

namespace space {
namespace {

// A VM that dies changes no file.
constexpr auto kLongestWait = 2s;

class Follower {
 public:
  explicit Follower(const Root& root) : root_(root) {
    root.prepare();
    inotify_add_watch(notices_.get(), root.path("sandboxes").c_str(), IN_CREATE | IN_DELETE);
  }

  void look() {
    std::map<std::string, Json> gone = std::exchange(known_, {});
    for (const std::string& id : sandbox_ids(root_)) {
      inotify_add_watch(notices_.get(), root_.sandbox_dir(id).c_str(), IN_MOVED_TO | IN_DELETE);
      const auto record = is_visible(root_, id) ? read_record(root_, id) : std::nullopt;
      if (!record || !record->pool.empty()) continue;
      const Json& now = known_[id] = describe(root_, *record);
      const auto before = gone.extract(id);
      if (!before || before.mapped()["state"] != now["state"]) print_line(now.dump());
    }
    for (const auto& [id, last] : gone)
      print_line(
          Json::object({{"v", kDescriptorVersion}, {"id", id}, {"name", last["name"]}, {"removed", true}})
              .dump());
  }

  // False once the reader has gone.
  bool wait() const {
    bool has_reader = true;
    PollSet set;
    set.wake_by(kLongestWait);
    set.add(STDOUT_FILENO, 0, [&] { has_reader = false; });
    set.add(notices_.get(), POLLIN, [&] {
      std::array<char, 16384> events;
      read_some(notices_.get(), events);
    });
    set.run();
    return has_reader;
  }

 private:
  const Root& root_;
  Fd notices_{inotify_init1(IN_CLOEXEC)};  // without one, it only looks less often
  std::map<std::string, Json> known_;
};

}  // namespace

void follow_sandboxes(const Root& root) {
  Follower follower(root);
  do {
    follower.look();
  } while (follower.wait());
}

}  // namespace space
