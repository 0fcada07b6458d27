#pragma once

#include <chrono>
#include <optional>

#include "root/root.h"
#include "sandbox/record.h"
#include "sandbox/usage.h"

namespace space {

// The host's counters for a VM, which begin when it is launched. The guest is not asked.
struct Reading {
  std::chrono::steady_clock::time_point time;
  std::chrono::microseconds cpu_time;
  // As the guest sees it.
  std::uint64_t received_bytes;
  std::uint64_t sent_bytes;

  // Nothing if the sandbox has no VM.
  static std::optional<Reading> take(const Root& root, const Record& record);
  // Of one core, to a tenth.
  double cpu_percent_since(const Reading& earlier) const;
};

// All that is shown of one sandbox.
struct Entry {
  Record record;
  std::optional<Reading> reading;
  std::optional<double> cpu_percent;
  Usage usage{};
};

}  // namespace space
