#include "front/quotas.h"

namespace space::api {

std::shared_ptr<void> Quota::take(const std::string& peer) {
  const std::scoped_lock lock(mutex_);
  if (in_all_ == most_in_all_ || by_peer_[peer] == most_for_each_) return nullptr;
  ++by_peer_[peer];
  ++in_all_;
  return {this, [peer](Quota* quota) {
            const std::scoped_lock again(quota->mutex_);
            --quota->in_all_;
            if (--quota->by_peer_[peer] == 0) quota->by_peer_.erase(peer);
          }};
}

unsigned Quota::taken() const {
  const std::scoped_lock lock(mutex_);
  return in_all_;
}

bool RateLimit::allows(const std::string& peer, Clock::time_point now) {
  const std::scoped_lock lock(mutex_);
  if (now >= next_sweep_) {
    std::erase_if(paid_off_at_, [&](const auto& entry) { return entry.second <= now; });
    next_sweep_ = now + most_debt_;
  }
  Clock::time_point& paid_off_at = paid_off_at_[peer];
  const Clock::time_point later = std::max(paid_off_at, now) + cost_;
  if (later - now > most_debt_) return false;
  paid_off_at = later;
  return true;
}

}  // namespace space::api
