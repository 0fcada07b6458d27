#pragma once

#include "client/sandbox_watch.h"
#include "root/root.h"

namespace space {

constexpr std::string_view kAskedAsleep = "asked without waking it";

// Follows a sandbox's record and its VMM, without the sandbox's lock.
class LocalWatch : public SandboxWatch {
 public:
  // For one who only looks, a sandbox that goes to sleep is gone too.
  LocalWatch(const Root& root, const Record& known, bool only_looks);

  void watch(PollSet& set) override;
  bool interrupted() override;
  void doubt() override { stale_ = true; }

  const Record& record() const { return record_; }
  State state() const override { return record_.state; }
  bool reachable() const override { return !asleep() && !record_.vm->frozen; }

  Fd dial(Deadline deadline) override;
  bool excuses(std::chrono::milliseconds overdue) const override;
  Error no_answer() const override;

 private:
  void start_notices();
  Record current_record() const;

  const Root& root_;
  Record record_;
  std::uint64_t timeline_;
  bool only_looks_;
  Fd vmm_;
  Fd notices_;
  Deadline next_look_;
  bool stale_ = false;
};

}  // namespace space
