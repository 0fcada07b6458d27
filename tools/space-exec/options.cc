#include "space-exec/options.h"

#include <cstdlib>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/variable_flags.h"
#include "client/outcome.h"
#include "common/text.h"
#include "common/units.h"
#include "pipe/selection.h"
#include "pipe/terminal.h"

namespace space::exec {
namespace {

// As typed.
struct Arguments {
  std::vector<std::string> operands;
  VariableFlags variables;
  std::optional<std::string> timeout;
  std::optional<std::string> grace;
  std::optional<std::string> offset;
  bool terminal = false;
  bool attach = false;
  bool template_command = false;
};

void read_arguments(int argc, char** argv, Arguments& typed, Options& options) {
  CommandLine line("Run a command in a sandbox, or attach to one that was started there.",
                   {"space exec dev -- make test", "git archive HEAD | space exec dev -i -w /src -- tar x",
                    "id=$(space exec dev -d -- ./server) && space attach dev \"$id\"",
                    "space-create | space-net | space-jail | space-exec -- uname -r"});
  Command& command = options.request.command;
  line.operands("NAME", typed.operands, "The sandbox (default: descriptors on stdin); then -- COMMAND...");
  line.flag("-i,--interactive", command.takes_input, "Pass stdin to the command");
  line.flag("-t,--tty", typed.terminal, "Give the command a terminal; implies -i at a terminal");
  line.flag("-d,--detach", command.detached, "Print the process's id, and leave it running");
  typed.variables.add_to(line);
  line.option("-w,--workdir", "DIR", command.workdir, "Run in this directory");
  line.option("-u,--user", "USER[:GROUP]", command.user, "Run as this user, by name or number");
  line.option("--timeout", "DURATION", typed.timeout, "Then send TERM, and KILL 5 s later; exit 124");
  line.option("--grace", "DURATION", typed.grace,
              "Kill the command this long after the first INT, TERM or HUP");
  line.option("--result", "FILE", options.result_file, "Write how the command ended there, as JSON");
  line.flag("--no-advice", options.no_advice, "After a failure, do not say what the gateway refused");
  line.flag("--template-command", typed.template_command, "Run the image's ENTRYPOINT and CMD");
  line.flag("--attach", typed.attach, "Attach to a process: the operands are NAME [PROCESS]");
  line.option("--offset", "STDOUT[,STDERR]", typed.offset,
              "With --attach, skip this many bytes of each stream");
  line.command(command.argv);
  line.parse(argc, argv);
}

[[noreturn]] void refuse(std::string_view cause, std::string_view remedy = {}) {
  throw Error(Exit::usage, {}, cause, remedy);
}

Offsets parse_offsets(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  if (parts.size() > kStreams.size()) refuse("--offset takes one or two numbers");
  Offsets offsets{};
  for (Stream stream = 0; stream < parts.size(); ++stream)
    offsets[stream] = parse_count(trim(parts[stream]), "--offset", 0, INT64_MAX);
  return offsets;
}

void interpret_attach(const Arguments& typed, Options& options) {
  const Command& command = options.request.command;
  if (typed.operands.empty() || typed.operands.size() > 2 || !command.argv.empty() || typed.template_command)
    refuse("attach takes NAME and PROCESS", "see `space ps`");
  if (command.detached || typed.timeout || typed.variables.given() || !command.workdir.empty() ||
      !command.user.empty()) {
    refuse("-d, -e, -w, -u and --timeout apply only when a command starts");
  }
  options.attaches = true;
  if (typed.operands.size() == 2) options.request.process = parse_process(typed.operands[1]);
  if (typed.offset) options.request.from = parse_offsets(*typed.offset);
}

void interpret_start(const Arguments& typed, Options& options) {
  Command& command = options.request.command;
  if (typed.template_command && !command.argv.empty()) refuse("--template-command takes no command");
  if ((command.argv.empty() && !typed.template_command) || typed.operands.size() > 1) {
    refuse("the command goes after --", "as in: space exec NAME -- ls -l");
  }
  if (typed.offset) refuse("--offset applies only to attach");
  if (typed.timeout) command.timeout = parse_duration(*typed.timeout, "--timeout");
  if (typed.terminal) {
    command.terminal = window_size();
    command.environment.push_back("TERM=" + variable("TERM").value_or("xterm"));
  }
  for (const auto& [key, value] : typed.variables.parse()) {
    if (value) {
      command.environment.push_back(cat(key, '=', *value));
    } else {
      options.request.unset_variables.insert(key);
    }
  }
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Arguments typed;
  Options options;
  read_arguments(argc, argv, typed, options);
  if (!typed.operands.empty()) options.sandbox = typed.operands.front();
  if (typed.grace) options.request.grace = parse_duration(*typed.grace, "--grace");
  typed.attach ? interpret_attach(typed, options) : interpret_start(typed, options);

  bool& takes_input = options.request.command.takes_input;
  if (typed.terminal && at_keyboard()) takes_input = true;
  if (takes_input && !options.request.command.detached && selects_by_descriptor(options.sandbox)) {
    refuse("stdin cannot carry both the descriptor and the input of -i", "name the sandbox");
  }
  return options;
}

}  // namespace space::exec
