// How much of the front each peer may have, so that none can keep another out.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "common/deadline.h"

namespace space::api {

// Of something that is held for a while, such as a connection.
class Quota {
 public:
  Quota(unsigned most_for_each, unsigned most_in_all)
      : most_for_each_(most_for_each), most_in_all_(most_in_all) {}

  // Null if the peer may have no more. The result must not outlast the quota.
  std::shared_ptr<void> take(const std::string& peer);
  unsigned taken() const;

 private:
  const unsigned most_for_each_;
  const unsigned most_in_all_;
  mutable std::mutex mutex_;
  std::map<std::string, unsigned> by_peer_;
  unsigned in_all_ = 0;
};

class RateLimit {
 public:
  using Clock = Deadline::Clock;

  RateLimit(unsigned each_second, unsigned burst)
      : cost_(Clock::duration(1s) / each_second), most_debt_(cost_ * burst) {}

  bool allows(const std::string& peer, Clock::time_point now = Clock::now());

 private:
  const Clock::duration cost_;
  const Clock::duration most_debt_;
  std::mutex mutex_;
  std::map<std::string, Clock::time_point> paid_off_at_;
  Clock::time_point next_sweep_;
};

}  // namespace space::api
