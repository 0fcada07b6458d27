// space-timer: changes when the present run of a sandbox ends. See space-timer(1).
#include "cli/environment.h"
#include "cli/tool.h"
#include "driver/alarm.h"
#include "pipe/descriptor.h"
#include "pipe/step.h"

namespace space {
namespace {

// Time that is up cannot be given back, so the alarm has its way first.
Sandbox lock_after_alarm(const Root& root, const std::string& id) {
  for (;;) {
    std::optional<Sandbox> sandbox = Sandbox::lock(root, id);
    const std::optional<Timer> timer = sandbox->record().timer;
    if (!timer || !timer->has_run_out() || !timer->alarm->alive()) return *std::move(sandbox);
    sandbox.reset();
    if (!timer->alarm->wait(root.wait_for({}).patience))
      throw Error(Exit::conflict, title_of(root, id), "its time is up, and its run is still being ended");
  }
}

void set_timer(Sandbox& sandbox, std::chrono::milliseconds left, bool only_extends) {
  Record& record = sandbox.record();
  if (!record.has_vm()) throw wrong_state(record, "given more time");
  if (only_extends && (!record.timer || record.timer->ends_ms >= unix_time_ms() + left.count())) return;
  if (!record.timer)
    record.timer = {.length = std::chrono::ceil<std::chrono::seconds>(left), .started_ms = unix_time_ms()};
  driver::set_alarm(sandbox, left);
  sandbox.save();
}

int timer_main(int argc, char** argv) {
  CommandLine line("Sets how much longer a sandbox may run, and prints its descriptor.",
                   {"space create --name dev --timer 10m --on-timer suspend", "space timer dev 1h"});
  std::string name;
  std::string duration;
  bool only_extends = false;
  bool quiet = false;
  line.operand("NAME", name, "the sandbox; without a timer, it gets one that removes it");
  line.operand("DURATION", duration, "from now");
  line.flag("--extend", only_extends, "only if that is more than it has left");
  line.flag("-q,--quiet", quiet, "print the name in place of the descriptor");
  line.parse(argc, argv);

  const auto left = parse_duration(duration, "DURATION");
  const Root root = open_root();
  Sandbox sandbox = lock_after_alarm(root, resolve_sandbox(root, name));
  set_timer(sandbox, left, only_extends);
  print_descriptor(describe(root, sandbox.record()), quiet);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::timer_main(argc, argv); });
}
