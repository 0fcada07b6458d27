// space-alarm ID MILLISECONDS_SINCE_1970
//
// Sleeps until then, and carries out the action of the sandbox's timer.
#include <unistd.h>

#include <ctime>

#include "cli/environment.h"
#include "cli/tool.h"
#include "common/random.h"
#include "common/report.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "sandbox/cgroup.h"
#include "sandbox/lease.h"
#include "sandbox/sandbox.h"

namespace space {
namespace {

// Nothing if the run has been ended or prolonged meanwhile.
std::optional<std::string> verb_that_is_due(const Root& root, const std::string& id) {
  const Record record = Sandbox::lock(root, id).record();
  if (!record.timer || record.timer->alarm != ProcessId::of(getpid())) return std::nullopt;
  if (record.state == State::suspended || is_going_down(record)) return std::nullopt;
  return record.timer->action == Timer::Action::remove ? "rm" : record.timer->action_name();
}

int alarm_main(int argc, char** argv) {
  if (argc != 3 || !is_id(argv[1])) throw Error(Exit::usage, {}, "only a sandbox's timer runs this program");
  const std::string id = argv[1];
  const std::chrono::milliseconds end(parse_number(argv[2]).value());
  // A connection may have woken the sandbox, and what carries that is killed with all that it has started.
  try {
    Cgroup::leave();
  } catch (const Error& error) {
    warn(error.what());
  }
  // A steady clock would stand still while the host sleeps.
  const timespec time{.tv_sec = end / 1s, .tv_nsec = end % 1s / 1ns};
  while (clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &time, nullptr) == EINTR) continue;

  const Root root = open_root();
  const auto verb = verb_that_is_due(root, id);
  return verb ? run(driver::verb(root, {*verb, id})) : 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::alarm_main(argc, argv); });
}
