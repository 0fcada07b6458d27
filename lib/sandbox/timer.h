// A limit on each run of a sandbox, which is kept to the second. See space-timer(1).
#pragma once

#include <optional>

#include "common/json.h"
#include "os/process.h"

namespace space {

struct Timer {
  enum class Action { remove, suspend, stop };

  std::chrono::seconds length{};  // of a run, unless that is changed while it lasts
  Action action = Action::remove;
  // Of the present run, or of the last. In milliseconds since 1970, and 0 before the first.
  std::int64_t started_ms = 0;
  std::int64_t ends_ms = 0;
  std::optional<ProcessId> alarm;  // sleeps until the end; there is none between runs

  bool has_run_out() const;
  // An alarm whose time has come is left to finish.
  void cancel();
  // For a copy of the sandbox.
  Timer unstarted() const { return {length, action}; }

  static Action parse_action(std::string_view text, std::string_view what);  // throws Exit::usage
  const char* action_name() const;
  // Without the alarm.
  Json to_json() const;
  static Timer from_json(const Json& json);
};

}  // namespace space
