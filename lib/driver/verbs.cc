#include "driver/verbs.h"

#include <unistd.h>

#include "common/file.h"

namespace space::driver {

Spawn without_environment(Spawn request, const Root& root) {
  request.env.emplace();
  request.variables["PATH"] = "/usr/sbin:/usr/bin:/sbin:/bin";
  for (const char* name :
       {"SPACE_VMM", "SPACE_KVM_CHECK", "SPACE_FIRECRACKER_DIR", "SPACE_RESERVE_MEMORY", "SPACE_RESERVE_DISK",
        "SPACE_OVERCOMMIT_DISK", "SPACE_LOCK_TIMEOUT", "SPACE_AGENT_TIMEOUT"}) {
    if (const auto value = root.setting(name)) request.variables[name] = *value;
  }
  return request;
}

Spawn tool(const Root& root, std::vector<std::string> words) {
  words.front() = tool_path(words.front());
  // It is part of a command that has already given any warning about the configuration file.
  return {.argv = std::move(words),
          .variables = {{"SPACE_ROOT", root.path()},
                        {"SPACE_TENANT", root.tenant()},
                        {"SPACE_URL", ""},
                        {"SPACE_CONFIG_CHECKED", "1"}},
          .fds = {{STDERR_FILENO, STDERR_FILENO}}};
}

Spawn verb(const Root& root, std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), "space");
  return tool(root, std::move(arguments));
}

Exit wake(const Root& root, const std::string& name_or_id) {
  return exit_from(run(verb(root, {"wake", name_or_id})));
}

Exit wake_once(const Root& root, const std::string& id) {
  const std::string path = root.lock_path("wake", id);
  if (const auto turn = TransientLock::try_take(path)) return wake(root, id);
  TransientLock::take(path, {.object = id, .patience = kLongWork, .quiet = true});
  return Exit::ok;
}

Exit suspend(const Root& root, const std::string& id) {
  return exit_from(run(without_environment(verb(root, {"suspend", id}), root)));
}

void refill_pool(const Root& root, const std::string& key, const ProcessId& first) {
  Spawn request = without_environment(verb(root.of_tenant({}), {"pool", "--refill", key}), root);
  request.fds.clear();
  request.detach = true;
  if (check(fork(), "start a process") > 0) return;
  // Our caller's locks and pipes must end when it does.
  close_range(STDERR_FILENO + 1, ~0U, 0);
  setsid();
  try {
    const Fd null = open_file("/dev/null", O_RDWR);
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), fd);
    first.wait(200ms);
    spawn(request);
  } catch (const std::exception&) {
    _exit(1);  // the next create tries again
  }
  _exit(0);
}

}  // namespace space::driver
