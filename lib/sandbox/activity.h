// Whether anyone is using a sandbox. Clients hold a shared lock on its activity file, and they and the
// gateway set its time.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "common/fd.h"
#include "common/root.h"
#include "sandbox/record.h"

namespace space {

// Keeps clients out until it is closed. Empty if one is there.
Fd exclude_clients(const Root& root, std::string_view id);

std::chrono::milliseconds time_since_use(const Root& root, std::string_view id);

// The value of a flag `--idle [DURATION]`. Without a duration, each sandbox has its own limit.
class IdleLimit {
 public:
  explicit IdleLimit(const std::string& flag);
  bool exceeded(const Record& record, std::chrono::milliseconds unused) const;

 private:
  std::optional<std::chrono::milliseconds> limit_;
};

// Its time is up, or the `space run` that it belongs to has ended.
bool has_expired(const Record& record);

}  // namespace space
