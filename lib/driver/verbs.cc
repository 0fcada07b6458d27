#include "driver/verbs.h"

#include <unistd.h>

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

ProcessId refill_pool(const Root& root, const std::string& key) {
  Spawn request = without_environment(verb(root.of_tenant({}), {"pool", "--refill", key}), root);
  request.fds.clear();
  request.detach = true;
  return spawn(request);
}

}  // namespace space::driver
