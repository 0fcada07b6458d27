// space-kill: signal a command in a sandbox, and all that it has started. See space-kill(1).
#include "cli/command_line.h"
#include "cli/tool.h"
#include "client/outcome.h"
#include "client/processes.h"
#include "driver/verbs.h"
#include "pipe/selection.h"

namespace space {
namespace {

int tool_main(int argc, char** argv) {
  std::string name;
  std::string process_text;
  std::string signal_text = "TERM";
  CommandLine line("Signal a command in a sandbox, and every process that it has started.",
                   {"space kill dev 3", "space kill dev 3 -s KILL"});
  line.operand("NAME", name, "The sandbox; - reads descriptors");
  line.operand("PROCESS", process_text, "An id from `space exec -d` or `space ps`");
  line.option("-s,--signal", "SIGNAL", signal_text, "A name or a number");
  line.parse(argc, argv);

  const std::uint64_t process = parse_process(process_text);
  const int signal = parse_signal(signal_text);
  return for_each_sandbox(name, std::nullopt, driver::wake,
                          [&](const Client& client) {
                            signal_process(client, process, signal);
                            return 0;
                          })
      .value_or(0);
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::tool_main(argc, argv); });
}
