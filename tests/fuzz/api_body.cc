// A JSON body for the server, as a verb's arguments, a command and a policy. Also a tool's stderr.
#include <algorithm>

#include "api_wire/served_verbs.h"
#include "common/report.h"
#include "front/command_request.h"
#include "fuzz.h"
#include "policy/widest.h"

namespace space {
namespace {

void check_verb(const ServedVerb& verb, const Json& arguments) {
  const auto line = unless_refused([&] { return verb.command_line(arguments); });
  if (!line) return;
  for (const std::string& word : std::span(*line).subspan(verb.words.size())) {
    const auto names_it = [&](const Parameter& each) {
      return !each.is_operand() && word.substr(0, word.find('=')) == each.flag();
    };
    const bool is_the_input =
        word == "-" && verb.input == ServedVerb::Input::policy && &word == &line->back();
    require(!word.starts_with('-') || is_the_input || std::ranges::any_of(verb.parameters, names_it),
            "each option is one of the verb's");
    require(!word.empty() && word.find('\0') == std::string::npos, "each word is a C string");
  }
}

void check_policies(const Json& body) {
  const Policy widest = parse_policy(body["widest"].dump());
  const Policy held = held_within(parse_policy(body["wanted"].dump()), widest);
  for (const PolicyEntry& entry : held.allow) {
    const std::string name = entry.pattern.starts_with('*') ? 'a' + entry.pattern.substr(1) : entry.pattern;
    if (!entry.network && decide_lookup(held, name).allowed)
      require(decide_lookup(widest, name).allowed,
              "a name that may be looked up is one of the widest policy's");
  }
}

}  // namespace

void fuzz(std::string_view input) {
  require(ErrorMarks().take_out(input).find(kErrorMark) == std::string::npos, "no mark reaches the user");
  const Json body = Json::parse(input, "the body");
  for (const ServedVerb& verb : served_verbs()) check_verb(verb, body);
  if (const auto request = unless_refused([&] { return api::session_request_in(body); })) {
    Message start(Type::start);
    add_command(start, request->command);
    require(never_refused([&] { return command_in(start); }).argv == request->command.argv,
            "the agent takes the command as it is");
  }
  check_policies(body);
}

}  // namespace space
