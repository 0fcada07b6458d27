#include "sandbox/timer.h"

#include <algorithm>
#include <array>
#include <csignal>

#include "common/error.h"
#include "common/text.h"
#include "common/units.h"

namespace space {
namespace {

constexpr std::array kActions{"remove", "suspend", "stop"};

}  // namespace

bool Timer::has_run_out() const { return alarm && ends_ms <= unix_time_ms(); }

void Timer::cancel() {
  if (alarm && !has_run_out()) {
    alarm->signal(SIGKILL);
    ends_ms = unix_time_ms();
  }
  alarm.reset();
}

Timer::Action Timer::parse_action(std::string_view text, std::string_view what) {
  const auto* found = std::ranges::find(kActions, lower_case(text));
  if (found == kActions.end()) throw Error(Exit::usage, what, "expected remove, suspend or stop");
  return static_cast<Action>(found - kActions.begin());
}

const char* Timer::action_name() const { return kActions.at(static_cast<std::size_t>(action)); }

Json Timer::to_json() const {
  return Json::object({{"length", length.count()},
                       {"action", action_name()},
                       {"started_ms", started_ms},
                       {"ends_ms", ends_ms}});
}

Timer Timer::from_json(const Json& json) {
  return {std::chrono::seconds(json["length"].integer()), parse_action(json["action"].string(), json.place()),
          json["started_ms"].integer(), json["ends_ms"].integer()};
}

}  // namespace space
