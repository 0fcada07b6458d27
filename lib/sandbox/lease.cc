#include "sandbox/lease.h"

#include <algorithm>

namespace space {
namespace {

constexpr std::int64_t kDrivenSeconds = 20min / 1s;
constexpr std::int64_t kByHandSeconds = 24h / 1s;

}  // namespace

void lease_to(Record& record, const ProcessId& driver, std::int64_t now) {
  Lifecycle& lifecycle = record.lifecycle;
  if (lifecycle.finished) return;
  if (std::ranges::count(lifecycle.drivers, driver) == 0) {
    std::erase_if(lifecycle.drivers, [](const ProcessId& other) { return !other.alive(); });
    lifecycle.drivers.push_back(driver);
  }
  // Not at every step, since each change costs a durable write.
  if (lifecycle.by_hand || lifecycle.until < now + kDrivenSeconds / 2) lifecycle.until = now + kDrivenSeconds;
  lifecycle.by_hand = false;
}

void lease_by_hand(Record& record, std::int64_t now) {
  if (record.lifecycle.finished) return;
  record.lifecycle.by_hand = true;
  record.lifecycle.until = now + (record.pool.empty() ? kByHandSeconds : kDrivenSeconds);
}

bool is_under_way(const Record& record, std::int64_t now) {
  const Lifecycle& lifecycle = record.lifecycle;
  return !lifecycle.finished && now < lifecycle.until &&
         (lifecycle.by_hand || std::ranges::any_of(lifecycle.drivers, &ProcessId::alive));
}

bool is_going_down(const Record& record) {
  const State aim = record.lifecycle.aim;
  return (aim == State::suspended || aim == State::stopped) && is_under_way(record);
}

}  // namespace space
