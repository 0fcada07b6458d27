#include "space-runtime/options.h"

#include <filesystem>

#include "cli/command_line.h"
#include "common/text.h"
#include "space-runtime/refusal.h"

namespace space::runtime {
namespace {

struct Verb {
  const char* name;
  const char* summary;
};
constexpr Verb kVerbs[] = {{"create", "Make a container, whose process waits for `start`"},
                           {"start", "Let its process run"},
                           {"run", "Create and start it; unless detached, also wait for it and delete it"},
                           {"exec", "Run a further process in it"},
                           {"state", "Print its state"},
                           {"ps", "List the processes that stand in for it on the host"},
                           {"kill", "Send it a signal"},
                           {"pause", "Freeze its processes"},
                           {"resume", "Thaw them"},
                           {"update", "Change its limits"},
                           {"delete", "Remove it; with a pod's first container, the sandbox too"},
                           {"list", "List the containers"}};

}  // namespace

void Options::parse(int argc, char** argv) {
  CommandLine line("Runs containers in microVMs, for containerd, Docker and Podman.",
                   {"docker run --runtime space debian uname -r",
                    "podman --runtime /usr/local/bin/space-runtime run debian uname -r",
                    "space-runtime run --bundle ./app app", "space-runtime exec app -- sh -c 'echo hello'"});
  bool without_effect = false;
  bool detach = false;
  std::string preserved = "0";
  std::vector<std::string> words;
  line.require_verb();
  line.command(command);
  line.option("--root", "DIR", states, "where the containers' states are");
  line.option("--log", "FILE", log, "add each failure to this file");
  line.option("--log-format", "text|json", log_format, "of that file");
  line.flag("--systemd-cgroup", systemd_cgroup, "cgroupsPath is SLICE:PREFIX:NAME");
  line.flag("--debug,--no-pivot,--no-new-keyring", without_effect, "these have no meaning for a microVM");

  std::map<std::string, CommandLine> verbs;
  for (const auto& [name, summary] : kVerbs) verbs.emplace(name, line.verb(name, summary));
  for (auto& [name, each] : verbs) {
    if (name != "list") each.operand("ID", id, "the container");
    if (name == "create" || name == "run")
      each.option("-b,--bundle", "DIR", bundle, "the directory of its config.json");
    if (name == "run" || name == "exec") each.flag("-d,--detach", detach, "return once the process runs");
    if (name == "ps" || name == "list") each.option("-f,--format", "table|json", format, "of the output");
    if (name != "create" && name != "run" && name != "exec") continue;
    each.option("--pid-file", "FILE", attachment.pid_file, "write the pid of its stand-in there");
    each.option("--console-socket", "PATH", attachment.console_socket,
                "send the master of its terminal there");
    each.option("--preserve-fds", "N", preserved, "must be 0");
  }
  CommandLine& exec_verb = verbs.at("exec");
  exec_verb.operands("COMMAND", words, "after -- if it has options");
  exec_verb.option("-p,--process", "FILE", process_file, "the process as JSON, in place of a command");
  exec_verb.option("-e,--env", "K=V", variables, "a further variable");
  exec_verb.option("--cwd", "DIR", cwd, "its directory");
  exec_verb.option("-u,--user", "UID[:GID]", user, "its user");
  exec_verb.flag("-t,--tty", terminal, "give it a terminal");
  verbs.at("kill").operand("SIGNAL", signal, "a name or a number (default: TERM)");
  verbs.at("kill").flag("-a,--all", all, "to all of its processes");
  verbs.at("delete").flag("-f,--force", force, "even if it runs");
  verbs.at("update").option("-r,--resources", "FILE", resources_file,
                            "a linux.resources as JSON; - is stdin");
  verbs.at("list").flag("-q,--quiet", quiet, "ids only");
  line.parse(argc, argv);

  verb = std::ranges::find_if(verbs, [](const auto& each) { return each.second.given(); })->first;
  command.insert(command.begin(), words.begin(), words.end());
  attachment.in_foreground = verb != "create" && !detach;
  if (attachment.console_socket)
    attachment.console_socket = std::filesystem::absolute(*attachment.console_socket);
  if (preserved != "0") refuse("--preserve-fds", "a descriptor of the host cannot be passed into a microVM");
  if (format != "table" && format != "json")
    throw Error(Exit::usage, "--format", cat("'", format, "' is not table or json"));
  if (verb == "exec" && command.empty() == !process_file)
    throw Error(Exit::usage, "exec", "needs either a command or --process");
}

}  // namespace space::runtime
