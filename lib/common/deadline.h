#pragma once

#include <algorithm>
#include <chrono>
#include <climits>

namespace space {

using namespace std::chrono_literals;

// The moment at which a wait gives up. A duration converts to one: `read_some(fd, buffer, 5s)`.
class Deadline {
 public:
  using Clock = std::chrono::steady_clock;

  template <typename Rep, typename Period>
  Deadline(std::chrono::duration<Rep, Period> from_now)
      : at_(Clock::now() + std::min<std::chrono::milliseconds>(
                               std::chrono::ceil<std::chrono::milliseconds>(from_now), kCentury)) {}

  static Deadline never() { return kCentury; }

  bool passed() const { return Clock::now() >= at_; }
  std::chrono::milliseconds remaining() const {
    return std::max(0ms, std::chrono::ceil<std::chrono::milliseconds>(at_ - Clock::now()));
  }
  int poll_timeout() const { return static_cast<int>(std::min<long>(remaining().count(), INT_MAX)); }
  Deadline earlier(Deadline other) const { return at_ < other.at_ ? *this : other; }

 private:
  static constexpr std::chrono::hours kCentury{100 * 365 * 24};
  Clock::time_point at_;
};

}  // namespace space
