#include "sandbox/activity.h"

#include <fcntl.h>

#include "common/file.h"

namespace space {

Fd exclude_clients(const Root& root, std::string_view id) {
  Fd file = open_if_exists(root.activity_path(id), O_RDONLY);
  return file && try_lock(file) ? std::move(file) : Fd();
}

std::chrono::milliseconds time_since_use(const Root& root, std::string_view id) {
  using namespace std::chrono;
  const auto status = status_of(root.activity_path(id));
  if (!status) return 0ms;
  const system_clock::time_point used(seconds(status->st_mtim.tv_sec) + nanoseconds(status->st_mtim.tv_nsec));
  return std::max(0ms, duration_cast<milliseconds>(system_clock::now() - used));
}

bool IdleLimit::exceeded(const Record& record, std::chrono::milliseconds unused) const {
  return record.idle_limit != 0s && unused >= limit.value_or(record.idle_limit);
}

bool has_expired(const Root& root, const Record& record) {
  // Its alarm has not lasted, as when the host restarts.
  if (const auto& timer = record.timer;
      timer && timer->action == Timer::Action::remove && timer->has_run_out() && !timer->alarm->alive())
    return true;
  if (record.idle_ttl && time_since_use(root, record.id) >= *record.idle_ttl &&
      exclude_clients(root, record.id))
    return true;
  return (record.expires_at && *record.expires_at <= unix_time()) || (record.owner && !record.owner->alive());
}

}  // namespace space
