#pragma once

#include <optional>
#include <vector>

#include "common/fd.h"

namespace space {

// Blocks signals for good, and hands them to an event loop. It gets those inherited as ignored too, because
// Linux does not discard a signal that is blocked.
class SignalFd {
 public:
  explicit SignalFd(const std::vector<int>& signals);

  int fd() const { return fd_.get(); }
  // Does not wait.
  std::optional<int> next() const;

 private:
  Fd fd_;
};

}  // namespace space
