// space-ps: list the commands of a sandbox. See space-ps(1).
#include "cli/command_line.h"
#include "cli/table.h"
#include "cli/tool.h"
#include "client/outcome.h"
#include "client/processes.h"
#include "common/text.h"
#include "common/units.h"
#include "driver/verbs.h"
#include "pipe/selection.h"

namespace space {
namespace {

struct Options {
  std::optional<std::string> name;
  bool all = false;
  bool json = false;
  bool ids_only = false;
  bool no_wake = false;
};

std::string exit_column(const std::optional<Outcome>& outcome) {
  if (!outcome) return "-";
  const std::string_view reason = reason_of(*outcome);
  if (reason == "exited") return cat(outcome->code);
  return cat(exit_code_of(*outcome), ':',
             reason == "signal" ? signal_name(outcome->code) : std::string(reason));
}

void print_entries(const std::vector<ProcessEntry>& entries) {
  std::vector<std::vector<std::string>> rows{{"ID", "PID", "STATE", "EXIT", "AGE", "OUTPUT", "COMMAND"}};
  for (const ProcessEntry& entry : entries) {
    const std::chrono::seconds age(std::max<std::int64_t>(0, unix_time() - entry.started));
    rows.push_back({cat(entry.id), cat(entry.pid), entry.state_name(), exit_column(entry.outcome),
                    format_duration(age), format_size(entry.output[kStdout] + entry.output[kStderr]),
                    printable(join(entry.argv, " "))});
  }
  print_table(rows);
}

int list(const Client& client, const Options& options) {
  std::vector<ProcessEntry> entries = list_processes(client);
  if (!options.all) std::erase_if(entries, [](const ProcessEntry& entry) { return entry.is_history(); });
  if (options.json || options.ids_only) {
    for (const ProcessEntry& entry : entries)
      print_line(options.json ? entry.to_json(client.record()).dump() : cat(entry.id));
  } else {
    print_entries(entries);
  }
  return 0;
}

int tool_main(int argc, char** argv) {
  Options options;
  CommandLine line("List the commands that were started in a sandbox.",
                   {"space ps dev", "space ps dev --json | jq 'select(.state == \"running\") | .id'"});
  line.operand("NAME", options.name, "The sandbox (default: descriptors on stdin)");
  line.flag("-a,--all", options.all, "Include the last commands whose client saw them end");
  line.flag("--json", options.json, "One JSON object a line");
  line.flag("-q,--quiet", options.ids_only, "Only the ids");
  line.flag("--no-wake", options.no_wake, "Neither wake the sandbox nor count as a use of it");
  line.parse(argc, argv);
  return for_each_sandbox(options.name, std::nullopt, options.no_wake ? Wake() : driver::wake,
                          [&](const Client& client) { return list(client, options); })
      .value_or(0);
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::tool_main(argc, argv); });
}
