#pragma once

#include "common/error.h"
#include "os/poll_set.h"
#include "sandbox/record.h"

namespace space {

// Follows a sandbox's state, and leads to its agent. A snapshot may cut a connection with no end of file, so
// this is how a client learns of it.
class SandboxWatch {
 public:
  virtual ~SandboxWatch() = default;

  virtual void watch(PollSet& set) = 0;
  // Call after each turn. Returns whether connections made before may have been cut. Throws when the guest
  // that the client knew is gone for good: removed, stopped, dead or rolled back.
  virtual bool interrupted() = 0;
  // Makes the next interrupted() look for itself.
  virtual void doubt() = 0;

  virtual State state() const = 0;
  bool asleep() const { return state() != State::running; }
  virtual bool reachable() const = 0;

  // One attempt.
  virtual Fd dial(Deadline deadline) = 0;
  // Whether something that is at work on the sandbox explains a silence this far past the client's patience.
  virtual bool excuses(std::chrono::milliseconds /*overdue*/) const { return false; }
  virtual std::string_view awaited() const { return "the guest's agent"; }
  // Exit::conflict.
  virtual Error no_answer() const = 0;
};

}  // namespace space
