#include "space-host/trial.h"

#include <unistd.h>

#include "common/file.h"
#include "common/random.h"
#include "common/report.h"
#include "common/rollback.h"
#include "common/text.h"
#include "common/units.h"
#include "driver/verbs.h"
#include "installation/installation.h"
#include "os/poll_set.h"
#include "space-host/closed_world.h"
#include "template/reference.h"
#include "template/template.h"

namespace space {
namespace {

using Words = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

// Longer than the verbs' own deadlines, whose messages say more.
constexpr std::chrono::seconds kPatience = 10min;
constexpr std::size_t kConsoleLines = 20;
// In the guest's memory only, so a fork or a wake that finds it has not booted afresh.
constexpr const char* kMarkFile = "/dev/shm/space-doctor";

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

Words lines_in(std::string_view text) {
  Words lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(line);
  }
  return lines;
}

// A verb under way, whose output is kept.
class Verb {
 public:
  Verb(const Root& root, const Words& arguments) : name_("space " + arguments.front()) {
    Spawn request = driver::verb(root, arguments);
    request.fds = {{STDOUT_FILENO, output_.get()}, {STDERR_FILENO, errors_.get()}};
    // The server is not behind the host's proxy. A sandbox that fails must stay until its console is read.
    request.variables.insert(
        {{"no_proxy", ClosedWorld::kServerAddress}, {"SPACE_KEEP_FAILED", "1"}, {"SPACE_TRACE", ""}});
    process_ = spawn(request);
  }

  const ProcessId& process() const { return process_; }
  std::string output() const { return read_file(output_.proc_path()); }

  int wait() const {
    if (!process_.wait(kPatience)) throw Error(Exit::conflict, name_, "does not end");
    return wait_for_child(process_.pid);
  }

  // Waits, and returns the output. Throws what the verb said if it failed.
  std::string finish() const {
    const int status = wait();
    if (status == 0) return output();
    Words said = lines_in(read_file(errors_.proc_path()));
    std::erase_if(said,
                  [](const std::string& line) { return line.find(": warning: ") != std::string::npos; });
    throw Error(Exit::failed, {}, said.empty() ? cat(name_, " exited with ", status) : join(said, "; "));
  }

 private:
  std::string name_;
  Fd output_ = memory_file();
  Fd errors_ = memory_file();
  ProcessId process_;
};

// Its sandboxes are known by a label, and named to the verbs by id, which no object store is asked about.
class Trial {
 public:
  Trial(const Root& root, const Fd& lifeline) : root_(root), lifeline_(lifeline) {}

  void prepare() {
    if (!current_installation(root_) || !exists(tag_path(root_, kDefaultTemplate))) {
      throw Error(Exit::unsupported, root_.path(), "set-up has work to do, and the trial downloads nothing",
                  "run space setup first");
    }
    world_.emplace(mark_);
  }

  void create() {
    // The owner and the time to live are for when this process itself is killed.
    parent_ = id_in(run({"create", "--no-pool", "--name", "doctor-" + mark_, "--label", label_, "--owner",
                         cat(getpid()), "--ttl", "1h", "--allow", ClosedWorld::kServerAddress}));
  }

  void command() { expect_mark(parent_, cat("echo ", mark_, " >", kMarkFile, " && cat ", kMarkFile)); }

  void gateway() {
    const std::string url = cat("http://", ClosedWorld::kServerAddress, '/');
    expect_mark(parent_,
                cat("if command -v curl >/dev/null; then curl -fsS ", url, "; else wget -qO- ", url, "; fi"));
  }

  void fork() {
    const std::string child = id_in(run({"fork", parent_}));
    expect_mark(child, cat("cat ", kMarkFile));
    run({"rm", child});
  }

  void suspend() { run({"suspend", parent_}); }

  void wake() {
    run({"wake", parent_});
    expect_mark(parent_, cat("cat ", kMarkFile));
  }

  void remove() const {
    Words arguments = sandboxes();
    if (arguments.empty()) return;
    arguments.insert(arguments.begin(), "rm");
    Verb(root_, arguments).finish();
  }

  // Of the fork's child while there is one.
  std::optional<Words> console() const {
    Words ids = sandboxes();
    if (ids.size() > 1) std::erase(ids, parent_);
    if (ids.empty()) return std::nullopt;
    Words lines = lines_in(Verb(root_, {"logs", "--console", ids.front()}).finish());
    if (lines.size() > kConsoleLines) lines.erase(lines.begin(), lines.end() - kConsoleLines);
    return lines;
  }

  // How long the first verb since the last call took. Those after it only check its work.
  std::chrono::milliseconds take_time() { return std::exchange(time_, std::nullopt).value_or(0ms); }

 private:
  static std::string id_in(std::string_view descriptor) {
    return Json::parse(descriptor, "a descriptor")["id"].string();
  }

  Words sandboxes() const {
    Words ids;
    if (!world_) return ids;
    // Its exit code may be about someone else's damaged record.
    const Verb list(root_, {"ls", "--json", "--all", "--label", label_});
    list.wait();
    for (const std::string& line : lines_in(list.output())) {
      const Json descriptor = Json::parse(line, "a descriptor");
      if (descriptor["labels"][kLabel] == Json(mark_)) ids.push_back(descriptor["id"].string());
    }
    return ids;
  }

  void expect_mark(const std::string& id, const std::string& script) {
    const std::string output = run({"exec", "--timeout", "2m", id, "--", "sh", "-c", script});
    if (trim(output) != mark_)
      throw Error(Exit::failed, script, cat("printed '", trim(output).substr(0, 200), "', not ", mark_));
  }

  std::string run(const Words& arguments) {
    const auto start = Clock::now();
    const Verb verb(root_, arguments);
    const bool ended = serve_until_end(verb, kPatience, lifeline_.get());
    if (!time_) time_ = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() - start);
    const bool interrupted = wait_for(lifeline_.get(), POLLIN, 0s);
    if (!ended) abandon(verb);
    if (interrupted) throw Interrupted();
    if (!ended) throw Error(Exit::conflict, {}, cat("it had not ended after ", format_duration(kPatience)));
    return verb.finish();
  }

  // Returns false at the deadline, or as soon as `alarm` is readable.
  bool serve_until_end(const Verb& verb, Deadline deadline, int alarm = -1) const {
    bool alarmed = false;
    while (const Fd ended = verb.process().open()) {
      if (alarmed || deadline.passed()) return false;
      PollSet events;
      events.add(ended.get(), POLLIN, [] {});
      events.add(alarm, POLLIN, [&] { alarmed = true; });
      events.add(world_.value().fd(), POLLIN, [&] { world_.value().serve(); });
      events.wake_by(deadline);
      events.run();
    }
    return true;
  }

  // A verb that was killed would leave things for gc. One whose sandbox is removed ends in good order, but
  // may first wait for its guest, so it is given a moment to finish.
  void abandon(const Verb& verb) const {
    progress("removing the trial's sandboxes");
    const Deadline deadline = kPatience;
    while (!serve_until_end(verb, 5s) && !deadline.passed()) remove();
  }

  static constexpr const char* kLabel = "space-doctor";

  const Root& root_;
  const Fd& lifeline_;
  const std::string mark_ = random_id();
  const std::string label_ = cat(kLabel, '=', mark_);
  std::optional<ClosedWorld> world_;
  std::string parent_;
  std::optional<std::chrono::milliseconds> time_;
};

}  // namespace

void run_trial(const Root& root, const Fd& lifeline, const std::function<void(const TrialStep&)>& tell) {
  Trial trial(root, lifeline);
  Rollback clear_away([&] { trial.remove(); });
  const std::vector<std::pair<std::string, std::function<void()>>> steps = {
      {"create",
       [&] {
         trial.prepare();
         trial.create();
       }},
      {"command", [&] { trial.command(); }},
      {"gateway", [&] { trial.gateway(); }},
      {"fork", [&] { trial.fork(); }},
      {"suspend", [&] { trial.suspend(); }},
      {"wake", [&] { trial.wake(); }}};
  for (const auto& [name, action] : steps) {
    try {
      action();
    } catch (const Error& error) {
      return tell({name, trial.take_time(), error.what(), trial.console()});
    }
    tell({name, trial.take_time()});
  }
  clear_away.commit();
  trial.remove();
}

}  // namespace space
