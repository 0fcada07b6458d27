#include "driver/alarm.h"

#include <unistd.h>

#include "common/file.h"
#include "common/text.h"
#include "driver/verbs.h"

namespace space::driver {

void set_alarm(Sandbox& sandbox, std::chrono::milliseconds from_now) {
  const std::int64_t ends_ms = unix_time_ms() + from_now.count();
  const Fd log = open_file(sandbox.path("timer.log"), O_WRONLY | O_CREAT | O_APPEND);
  const ProcessId alarm =
      spawn(without_environment({.argv = {helper_path("space-alarm"), sandbox.id(), cat(ends_ms)},
                                 .variables = {{"SPACE_ROOT", sandbox.root().path()}},
                                 .fds = {{STDERR_FILENO, log.get()}},
                                 .detach = true},
                                sandbox.root()));
  Timer& timer = sandbox.record().timer.value();
  timer.cancel();
  timer.ends_ms = ends_ms;
  timer.alarm = alarm;
}

void start_timer(Sandbox& sandbox) {
  std::optional<Timer>& timer = sandbox.record().timer;
  if (!timer || (timer->alarm && timer->alarm->alive())) return;
  timer->started_ms = unix_time_ms();
  set_alarm(sandbox, timer->length);
}

}  // namespace space::driver
