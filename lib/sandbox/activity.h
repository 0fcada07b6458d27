// Whether anyone is using a sandbox. Clients hold a shared lock on its activity file, and they and the
// gateway set its time.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "common/fd.h"
#include "root/root.h"
#include "sandbox/record.h"

namespace space {

// Keeps clients out until it is closed. Empty if one is there.
Fd exclude_clients(const Root& root, std::string_view id);

std::chrono::milliseconds time_since_use(const Root& root, std::string_view id);

struct IdleLimit {
  // Without one, each sandbox has its own.
  std::optional<std::chrono::milliseconds> limit;

  bool exceeded(const Record& record, std::chrono::milliseconds unused) const;
};

// Its time is up, it has been unused for its idle_ttl, or the `space run` that it belongs to has ended.
bool has_expired(const Root& root, const Record& record);

}  // namespace space
