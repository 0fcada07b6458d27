#include "api_wire/served_verbs.h"

#include <algorithm>

#include "common/text.h"

namespace space {
namespace {

using Kind = Parameter::Kind;
using Input = ServedVerb::Input;

// Well within what the kernel takes.
constexpr std::size_t kLongestWord = 64 * 1024;
constexpr std::size_t kMostBytes = 1024 * 1024;
constexpr std::size_t kMostWords = 8192;

std::vector<ServedVerb> make_table() {
  const auto flag = [](const char* key, const char* letter = "") {
    return Parameter{Kind::flag, key, letter};
  };
  const auto value = [](const char* key, const char* letter = "") {
    return Parameter{Kind::value, key, letter};
  };
  const auto list = [](const char* key) { return Parameter{Kind::list, key}; };
  const Parameter name{Kind::operand, "name"};
  const Parameter names{Kind::operands, "names"};
  const Parameter quiet = flag("quiet", "q");
  const Parameter json = flag("json");
  return {
      {"create",
       {"space", "create", "--spec=-"},
       {quiet, flag("needs_command"), value("keep_for"), value("request_id")},
       Input::spec},
      {"keep", {"space-create", "keep"}, {name, value("ttl"), value("exit_code")}},
      {"timer", {"space-timer"}, {name, {Kind::operand, "duration"}, flag("extend"), quiet}},
      {"rm", {"space", "rm"}, {names, quiet}},
      {"ls",
       {"space-list", "--table"},
       {names,
        json,
        quiet,
        list("state"),
        list("label"),
        {Kind::optional_value, "idle"},
        flag("all"),
        flag("expired"),
        flag("usage"),
        flag("spec"),
        flag("follow", "f")}},
      {"list", {"space-list"}, {names, list("state"), list("label"), flag("spec"), flag("follow")}},
      {"stats", {"space-stats"}, {names, json, flag("prometheus")}},
      {"logs", {"space-logs"}, {name, flag("console"), flag("vmm")}},
      {"audit", {"space-audit"}, {name, flag("follow", "f"), flag("summary"), json, flag("advice")}},
      {"pause", {"space", "pause"}, {names, quiet}},
      {"resume", {"space", "resume"}, {names, quiet}},
      {"suspend", {"space", "suspend"}, {names, quiet}},
      {"wake", {"space", "wake"}, {names, quiet, list("secret")}},
      {"stop", {"space", "stop"}, {names, quiet}},
      {"start",
       {"space", "start"},
       {names, quiet, list("secret"), value("cpus"), value("memory"), value("disk")}},
      {"checkpoint",
       {"space", "checkpoint"},
       {name, {Kind::optional_operand, "tag"}, quiet, flag("force"), flag("delete")}},
      {"rollback", {"space", "rollback"}, {name, {Kind::operand, "tag"}, quiet}},
      {"fork",
       {"space", "fork"},
       {names, quiet, value("count", "n"), value("name"), list("label"), value("timeout")}},
      {"policy-show", {"space-policy", "show"}, {name}},
      {"policy-set", {"space-policy", "set"}, {name}, Input::policy},
      // The same for a running sandbox, with the values of the policy's secrets.
      {"policy-supply",
       {"space-gateway", cat("--policy=/dev/fd/", kRequestFd)},
       {name},
       Input::policy_with_secrets},
      {"policy-allow", {"space-policy", "allow"}, {name, {Kind::operands, "allow"}, list("private")}},
      {"policy-check", {"space-policy", "check"}, {name, {Kind::operands, "request"}, json}},
      {"policy-learn", {"space-policy", "learn"}, {name}},
      {"template-ls", {"space-template", "ls"}, {json, quiet}},
      {"template-rm", {"space-template", "rm"}, {{Kind::operands, "templates"}}},
      {"template-commit",
       {"space-commit"},
       {name,
        {Kind::operand, "template"},
        flag("running"),
        {Kind::list, "env", "e"},
        value("workdir", "w"),
        value("user", "u"),
        value("origin")}},
      {"template-tag", {"space-template", "tag"}, {{Kind::operand, "source"}, {Kind::operands, "templates"}}},
      {"template-build",
       {"space-template", "build"},
       {{Kind::operand, "template"}, value("include"), flag("docker"), value("suite"), flag("refresh")}},
      {"dockerfile",
       {"space-build", "--packed"},
       {{Kind::operand, "template"}, flag("refresh")},
       Input::build},
      {"cache-ls", {"space-cache", "ls"}, {json, quiet}},
      {"cache-rm", {"space-cache", "rm"}, {{Kind::operands, "keys"}}},
      {"cache-keep", {"space-cache", "keep"}, {name}},
      // What the first create would do anyway.
      {"setup", {"space-host", "setup", "--needed"}},
  };
}

std::string word_in(const Json& json) {
  std::string word = json.text();
  if (word.size() > kLongestWord) json.reject("is longer than 64K");
  if (word.find('\0') != std::string::npos) json.reject("has a NUL byte");
  return word;
}

void add_word(std::vector<std::string>& words, const Parameter& parameter, const Json& json) {
  const std::string word = word_in(json);
  if (word.empty() && parameter.kind == Kind::optional_value) return words.push_back(parameter.flag());
  if (word.empty()) json.reject("is empty");
  // It would be read as an option, or as a request to read stdin.
  if (parameter.is_operand() && word.starts_with('-')) json.reject("begins with '-'");
  // It would be read as a list. Only a destination has brackets.
  if (parameter.is_operand() && word.starts_with('[') && word.ends_with(']') && parameter.key != "allow")
    json.reject("is in brackets");
  words.push_back(parameter.is_operand() ? word : cat(parameter.flag(), '=', word));
}

}  // namespace

std::string Parameter::flag() const {
  std::string text = "--" + key;
  std::ranges::replace(text, '_', '-');
  return text;
}

bool ServedVerb::has(std::string_view key) const {
  return std::ranges::count(parameters, key, &Parameter::key) != 0;
}

std::vector<std::string> ServedVerb::command_line(const Json& arguments) const {
  std::vector<std::string> keys;
  std::ranges::transform(parameters, std::back_inserter(keys), &Parameter::key);
  if (input != Input::none) keys.emplace_back("input");
  if ((input != Input::none && input != Input::policy) || has("secret")) keys.emplace_back("secret_values");
  arguments.refuse_unknown_keys(keys);

  std::vector<std::string> line = words;
  for (const Parameter& parameter : parameters) {
    const Json given = arguments[parameter.key];
    if (given.is_null() && parameter.kind != Kind::operand) continue;
    if (parameter.kind == Kind::flag) {
      if (given.boolean()) line.push_back(parameter.flag());
    } else if (parameter.kind == Kind::list || parameter.kind == Kind::operands) {
      for (const Json& item : given.items()) add_word(line, parameter, item);
    } else {
      add_word(line, parameter, given);
    }
  }
  if (input == Input::policy) line.emplace_back("-");
  if (line.size() > kMostWords || join(line, " ").size() > kMostBytes)
    arguments.reject("has too many arguments");
  return line;
}

std::span<const ServedVerb> served_verbs() {
  static const std::vector<ServedVerb> table = make_table();
  return table;
}

const ServedVerb* find_served_verb(std::string_view name) {
  const auto found = std::ranges::find(served_verbs(), name, &ServedVerb::name);
  return found == served_verbs().end() ? nullptr : &*found;
}

}  // namespace space
