#include "space-runtime/companion.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "client/processes.h"
#include "common/report.h"
#include "common/text.h"
#include "space-runtime/copies.h"
#include "space-runtime/ingress.h"

namespace space::runtime {
namespace {

constexpr auto kBetweenLooks = 1s;
// For the last answer of a server that has ended.
constexpr auto kDrain = 2s;

class Follower {
 public:
  Follower(const Client& client, const Companion::Duties& duties)
      : client_(client), copies_(duties.copies), since_ns_(duties.copied_at_ns) {}

  void watch(PollSet& set) const {
    if (!copies_.empty()) set.wake_by(next_look_);
  }

  // An update that fails is tried again, and told once.
  void advance() {
    if (!next_look_.passed()) return;
    next_look_ = kBetweenLooks;
    try {
      const std::int64_t now_ns = file_time_ns();
      follow(client_, copies_, since_ns_);
      since_ns_ = now_ns;
      failures_ = 0;
    } catch (const Error& error) {
      if (++failures_ == 2) warn(cat("a volume is out of date: ", error.what()));
    }
  }

 private:
  const Client& client_;
  const std::vector<Copy>& copies_;
  std::int64_t since_ns_;
  Deadline next_look_ = kBetweenLooks;
  unsigned failures_ = 0;
};

// A byte on the lifeline says that the process has ended.
void accompany(const Client& client, std::uint64_t process, const Companion::Duties& duties,
               const Fd& lifeline) {
  Follower follower(client, duties);
  std::optional<Ingress> ingress;
  if (duties.ingress) {
    duties.ingress->create(
        {.cpu_percent = 200, .memory_bytes = kGiB, .tasks = 2 * Ingress::kMostConnections});
    duties.ingress->join();
    ingress.emplace(client);
  }
  while (!wait_for(lifeline.get(), POLLIN, 0s)) {
    PollSet set;
    set.add(lifeline.get(), POLLIN, [] {});
    follower.watch(set);
    if (ingress) ingress->watch(set);
    set.run();
    if (ingress) ingress->advance();
    follower.advance();
  }
  const bool has_ended = !read_all(lifeline.get(), 1).empty();
  // The pod's first container takes the whole VM along.
  if (!has_ended && !ingress) signal_process(client, process, SIGKILL);
  if (has_ended && ingress) ingress->drain(kDrain);
}

}  // namespace

Companion::Companion(const Client& client, std::uint64_t process, const Duties& duties) {
  Pipe lifeline = make_pipe();
  const pid_t pid = check(fork(), "start a process");
  if (pid > 0) {
    lifeline_ = std::move(lifeline.write);
    child_ = ProcessId::of(pid);
    return;
  }
  try {
    lifeline.write.reset();
    setsid();  // out of reach of a signal to the stand-in's group
    accompany(client, process, duties, lifeline.read);
  } catch (const std::exception&) {
    _exit(1);  // the stand-in starts another, or says that the guest has gone
  }
  _exit(0);
}

Companion::~Companion() try {
  [[maybe_unused]] const ssize_t written = write(lifeline_.get(), "", 1);
  lifeline_.reset();
  if (!child_.wait(kDrain + 1s)) child_.signal(SIGKILL);
  waitpid(child_.pid, nullptr, 0);
} catch (const std::exception& error) {
  warn(error.what());
  return;
}

}  // namespace space::runtime
