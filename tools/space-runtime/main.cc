// space-runtime: runs containers in sandboxes, with the command line of runc. See space-runtime(1).
#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/table.h"
#include "cli/tool.h"
#include "client/outcome.h"
#include "common/file.h"
#include "common/rollback.h"
#include "common/text.h"
#include "space-runtime/options.h"
#include "space-runtime/stand_in.h"

namespace space::runtime {
namespace {

Json read_json(const std::string& path) {
  return path == "-" ? Json::parse(read_all(STDIN_FILENO, kDefaultFileLimit), "stdin")
                     : Json::parse(read_file(path), path);
}

// From a file, or else the container's own with what the flags change.
Json process_for(const Options& options, const Container& container) {
  if (options.process_file) return read_json(*options.process_file);
  Json process = container.config()["process"];
  Json variables = process["env"].is_null() ? Json::array() : process["env"];
  for (const std::string& variable : options.variables) variables.push(variable);
  process.set("args", options.command).set("env", variables).set("terminal", options.terminal);
  if (options.cwd) process.set("cwd", *options.cwd);
  if (options.user) {
    const auto ids = split(*options.user, ':');
    const auto id = [](std::string_view text) { return parse_count(text, "--user", 0, UINT32_MAX - 1); };
    process.set("user", Json::object({{"uid", id(ids[0])},
                                      {"gid", ids.size() > 1 ? Json(id(ids[1])) : process["user"]["gid"]}}));
  }
  return process;
}

int run(const Runtime& runtime, const Options& options) {
  const ProcessId stand_in =
      create(runtime, options.id, options.bundle, options.attachment, options.systemd_cgroup);
  Rollback clean_up([&] { remove(runtime, options.id, true); });
  start(runtime, Container::load(runtime.states, options.id));
  if (options.attachment.in_foreground) return wait_in_foreground(stand_in);
  clean_up.commit();
  return 0;
}

// An engine looks each pid up on the host, so these are the stand-ins and not the guest's processes.
void print_processes(const Container& container, bool as_json) {
  const std::set<pid_t> pids = Cgroup(container.cgroup).processes();
  if (as_json) return print_line(Json::array_of(pids).dump());
  print_line("PID");
  for (const pid_t pid : pids) print_line(cat(pid));
}

void print_containers(const Runtime& runtime, const Options& options) {
  Json states = Json::array();
  std::vector<std::vector<std::string>> rows{{"ID", "PID", "STATUS", "SANDBOX", "BUNDLE"}};
  for (const Container& container : Container::all(runtime.states)) {
    const Json state = container.describe(container.status());
    if (options.quiet) print_line(container.id);
    states.push(state);
    rows.push_back({container.id, state["pid"].text(), state["status"].string(), container.sandbox,
                    printable(container.bundle)});
  }
  if (!options.quiet) options.format == "json" ? print_line(states.dump()) : print_table(rows);
}

int act_on(const Runtime& runtime, const Container& container, const Options& options) {
  const std::string& verb = options.verb;
  if (verb == "start") start(runtime, container);
  if (verb == "state") print_line(container.describe(container.status()).dump_pretty());
  if (verb == "kill") kill(runtime, container, parse_signal(options.signal.value_or("TERM")), options.all);
  if (verb == "ps") print_processes(container, options.format == "json");
  if (verb == "pause") pause(runtime, container);
  if (verb == "resume") resume(runtime, container);
  if (verb == "update") update(runtime, container, read_json(options.resources_file));
  if (verb != "exec") return 0;
  const ProcessId stand_in = exec(runtime, container, process_for(options, container), options.attachment);
  return options.attachment.in_foreground ? wait_in_foreground(stand_in) : 0;
}

int dispatch(const Options& options) {
  // An engine gives a kill or a delete little time.
  if (options.verb == "kill" || options.verb == "delete") setenv("SPACE_AGENT_TIMEOUT", "10s", 0);
  const Runtime runtime{open_root().of_tenant({}), std::filesystem::absolute(options.states)};
  if (options.verb == "run") return run(runtime, options);
  if (options.verb == "create") {
    create(runtime, options.id, options.bundle, options.attachment, options.systemd_cgroup);
  } else if (options.verb == "delete") {
    remove(runtime, options.id, options.force);
  } else if (options.verb == "list") {
    print_containers(runtime, options);
  } else {
    return act_on(runtime, Container::load(runtime.states, options.id), options);
  }
  return 0;
}

// An engine shows its user the last error in the log, since our stderr is the container's.
void log_failure(const Options& options, const std::exception& error) {
  if (!options.log) return;
  const Json entry =
      Json::object({{"level", "error"}, {"msg", error.what()}, {"time", format_time(unix_time())}});
  const Fd log(open(options.log->c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0644));
  if (log)
    write_all(log.get(), (options.log_format == "json" ? entry.dump() : printable(error.what())) + '\n');
}

int runtime_main(int argc, char** argv) {
  Options options;
  try {
    options.parse(argc, argv);
    return dispatch(options);
  } catch (const std::exception& error) {
    log_failure(options, error);
    throw;
  }
}

}  // namespace
}  // namespace space::runtime

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::runtime::runtime_main(argc, argv); });
}
