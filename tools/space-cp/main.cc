// space-cp: copy files and trees into a sandbox or out of it. See space-cp(1).
#include "agent_wire/tree_reader.h"
#include "cli/command_line.h"
#include "cli/tool.h"
#include "common/file.h"
#include "common/text.h"
#include "driver/verbs.h"
#include "pipe/selection.h"
#include "space-cp/copy.h"
#include "transfer/place.h"

namespace space {
namespace {

struct Options {
  std::string sandbox;
  bool inward = false;
  Copy copy;
};

// The descriptor that `destination` names, as /dev/stdout does; or an empty Fd. Call it before opening
// others.
Fd open_stream(const std::string& destination) {
  const std::optional<std::string> path = descriptor_named_by(destination);
  if (!path) return {};
  const auto number = parse_number(name_of_copy(*path));
  const bool is_ours = number && *number <= INT_MAX && path->starts_with(real_path("/proc/self") + '/');
  if (!is_ours) return open_file(*path, O_WRONLY | O_APPEND | O_NOCTTY);
  // Opening it anew would lose its place in the file.
  return Fd(check(fcntl(static_cast<int>(*number), F_DUPFD_CLOEXEC, STDERR_FILENO + 1), "open", destination));
}

// Among several operands CLI11 takes "[id]" for a list. It can only be a path of the host.
void parse_keeping_brackets(CommandLine& line, std::vector<std::string> arguments) {
  std::vector<char*> pointers;
  for (std::string& argument : arguments) {
    if (argument.starts_with('[') && argument.ends_with(']')) argument.insert(0, "./");
    pointers.push_back(argument.data());
  }
  line.parse(static_cast<int>(pointers.size()), pointers.data());
}

Options parse_options(int argc, char** argv) {
  Options options;
  Copy& copy = options.copy;
  std::vector<std::string> operands;
  std::optional<std::string> limit;
  CommandLine line("Copy files and directories into a sandbox or out of it.",
                   {"space cp ./project dev:/src", "space cp dev:/src/report.xml .",
                    "space cp dev:/src/dist/. out     # the content of dist",
                    "space cp 'dev:/out/*.xml' dev:/out/log reports/"});
  line.operands("PATHS", operands, "SRC... DST, where one side is PATH and the other NAME:PATH");
  line.option("-u,--user", "USER[:GROUP]", copy.user,
              "Who owns what is copied in; by default, the commands' user");
  line.option("--limit", "SIZE", limit, "Fail rather than copy more than this out");
  line.flag("--for-run", copy.for_run,
            "For `space run`: warn if a directory lands inside DST, and allow an unknown user");
  parse_keeping_brackets(line, {argv, argv + argc});

  if (operands.size() < 2) throw Error(Exit::usage, {}, "SRC and DST are required", "see space-cp --help");
  const Place destination = parse_place(operands.back());
  operands.pop_back();
  options.inward = destination.sandbox.has_value();
  options.sandbox = destination.sandbox.value_or(parse_place(operands.front()).sandbox.value_or(""));
  for (const std::string& operand : operands) {
    const Place source = parse_place(operand);
    check_direction(source, destination, !copy.user.empty(), limit.has_value());
    if (source.sandbox && source.sandbox != options.sandbox)
      throw Error(Exit::usage, operand, "all sources must be in the same sandbox");
    copy.sources.push_back(source.path);
  }
  copy.destination = destination.path;
  copy.rules = host_rules(limit);
  if (!options.inward) copy.stream = open_stream(copy.destination);
  return options;
}

// A mistyped path should not wake the sandbox.
void check_host_sources(const Copy& copy) {
  std::set<std::string> names;
  for (const std::string& source : copy.sources) {
    open_source(source);
    claim_name(source, names);
  }
}

int tool_main(const Options& options) {
  if (options.inward) check_host_sources(options.copy);
  const auto copy = [&](const Client& client) {
    if (!options.inward) return static_cast<int>(copy_out(client, options.copy));
    copy_in(client, options.copy);
    return 0;
  };
  return for_each_sandbox(options.sandbox, std::nullopt, driver::wake, copy).value_or(0);
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::tool_main(space::parse_options(argc, argv)); });
}
