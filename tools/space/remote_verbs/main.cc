// space-remote VERB [ARGUMENT]...
//
// Has a server carry out a verb of the script. Files, variables and stdin are read here, with the caller's
// rights.
#include <unistd.h>

#include <algorithm>

#include "api_wire/served_verbs.h"
#include "cli/tool.h"
#include "common/text.h"
#include "pipe/descriptor.h"
#include "pipe/served.h"
#include "pipe/spec_flags.h"
#include "pipe/step.h"
#include "policy/secret_flag.h"
#include "remote_verbs/create.h"

namespace space::remote {
namespace {

using Kind = Parameter::Kind;

// What the user gave for one parameter.
struct Given {
  const Parameter& parameter;
  bool is_set = false;
  std::optional<std::string> value = {};
  std::vector<std::string> values = {};

  void add_to(CommandLine& line) {
    const std::string names =
        parameter.letter.empty() ? parameter.flag() : cat('-', parameter.letter, ',', parameter.flag());
    switch (parameter.kind) {
      case Kind::flag:
        return line.flag(names, is_set, "");
      case Kind::value:
        return line.option(names, "VALUE", value, "");
      case Kind::optional_value:
        return line.optional_value(names, "VALUE", value, "");
      case Kind::list:
        return line.option(names, "VALUE", values, "");
      case Kind::operand:
        return line.operand(parameter.key, value.emplace(), "");
      case Kind::optional_operand:
        return line.operand(parameter.key, value, "");
      case Kind::operands:
        return line.operands(parameter.key, values, "");
    }
  }

  Json json() const {
    return is_set ? Json(true) : value ? Json(*value) : values.empty() ? Json() : Json(values);
  }
};

Json parse_arguments(const ServedVerb& verb, std::span<char*> words) {
  CommandLine line("Has a server carry out a verb.", {"space ls"});
  std::list<Given> given;
  std::string policy_file;
  for (const Parameter& parameter : verb.parameters) given.emplace_back(Given{parameter}).add_to(line);
  if (verb.input == ServedVerb::Input::policy) line.operand("FILE", policy_file, "");
  try {
    line.parse(static_cast<int>(words.size()), words.data());
  } catch (const Error& error) {
    throw Error(Exit::usage, {}, error.cause(),
                cat("see space help ", verb.name.substr(0, verb.name.find('-'))));
  }
  Json arguments = Json::object();
  for (const Given& each : given) {
    if (!each.json().is_null()) arguments.set(each.parameter.key, each.json());
  }
  if (verb.input == ServedVerb::Input::policy)
    arguments.set("input", Json::parse(format_policy(read_policy_file(policy_file)), policy_file));
  if (arguments.has("secret")) {
    std::vector<CredentialRule> secrets;
    std::ranges::transform(arguments["secret"].strings(), std::back_inserter(secrets), parse_secret_flag);
    arguments.set("secret_values", secret_values(secrets));
  }
  return arguments;
}

// Puts the descriptors on stdin in the place of "-". Those that have failed are passed on, and the code of
// the first is returned.
int read_selection(std::vector<std::string>& names, bool names_only) {
  int status = 0;
  if (std::erase(names, "-") == 0) return status;
  DescriptorSplitter splitter;
  while (const auto descriptor = read_descriptor(STDIN_FILENO, splitter)) {
    const auto failure = failure_of(*descriptor);
    failure ? print_descriptor(*descriptor, names_only) : names.push_back(selector_in(*descriptor));
    if (status == 0) status = failure.value_or(0);
  }
  return status;
}

int carry_out(const ServedVerb& verb, std::span<char*> words) {
  Json arguments = parse_arguments(verb, words);
  // As the script has it: descriptors are for programs, and someone at a terminal gets names.
  if (verb.words.front() == "space" && verb.name != "fork" && isatty(STDOUT_FILENO) != 0)
    arguments.set("quiet", true);
  const bool takes_one = !verb.has("names") && arguments["name"] == "-";
  if (!takes_one && !arguments.has("names")) return run_served(verb.name, arguments);
  std::vector<std::string> names = takes_one ? std::vector<std::string>{"-"} : arguments["names"].strings();
  int status = read_selection(names, arguments.has("quiet"));
  const auto run = [&](std::string_view key, Json value) {
    const int code = run_served(verb.name, arguments.set(key, std::move(value)));
    if (status == 0) status = code;
  };
  if (takes_one) std::ranges::for_each(names, [&](const std::string& name) { run("name", name); });
  if (!takes_one && !names.empty()) run("names", names);
  return status;
}

int remote_main(std::span<char*> words) {
  if (words.empty()) throw Error(Exit::usage, {}, "only `space` runs this program");
  const std::string name = words[0];
  if (name == "create") return create(static_cast<int>(words.size()), words.data());
  if (const ServedVerb* verb = find_served_verb(name)) return carry_out(*verb, words);
  const std::string subverb = words.size() > 1 ? words[1] : "";
  if (const ServedVerb* verb = find_served_verb(cat(name, '-', subverb)))
    return carry_out(*verb, words.subspan(1));
  const auto is_its_kind = [&](const ServedVerb& verb) { return verb.name.starts_with(name + '-'); };
  if (subverb != "import" && std::ranges::any_of(served_verbs(), is_its_kind))
    throw Error(Exit::usage, {}, "a subcommand is required", "see space help " + name);
  throw Error(Exit::unsupported, subverb == "import" ? "template import" : name, "a server does not do this",
              "run it as root on the host, without SPACE_URL");
}

}  // namespace
}  // namespace space::remote

int main(int argc, char** argv) {
  std::string name = "space";
  program_invocation_short_name = name.data();
  return space::run_tool([&] { return space::remote::remote_main({argv + 1, argv + argc}); },
                         {.in_pipeline = argc > 1 && argv[1] == std::string_view("create")});
}
