#include "front/command_request.h"

#include <algorithm>

#include "common/text.h"

namespace space::api {

std::string c_string_in(const Json& json, std::size_t longest) {
  std::string text = json.string_or("");
  if (text.find('\0') != std::string::npos) json.reject("has a NUL byte");
  if (text.size() > longest) json.reject(cat("is longer than ", longest, " bytes"));
  return text;
}

void add_variables(SessionRequest& request, const Json& variables) {
  for (const auto& [name, value] : variables.members()) {
    if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos)
      variables.reject("has a key that is empty, or has '=' or a NUL byte");
    if (value.is_null()) {
      request.unset_variables.insert(name);
    } else {
      request.command.environment.push_back(cat(name, '=', c_string_in(value)));
    }
  }
}

WindowSize window_size_in(const Json& json) {
  json.refuse_unknown_keys({"rows", "columns"});
  const auto side = [&](const char* key, std::uint16_t usual) {
    return static_cast<std::uint16_t>(
        parse_count(cat(json[key].natural_or(usual)), json[key].place(), 1, UINT16_MAX));
  };
  return {side("rows", WindowSize().rows), side("columns", WindowSize().columns)};
}

SessionRequest session_request_in(const Json& body) {
  SessionRequest request;
  Command& command = request.command;
  const Json words = body["command"];
  if (words.is_string()) {
    command.argv = {"sh", "-c", c_string_in(words)};
  } else {
    for (const Json& word : words.items())
      command.argv.push_back(c_string_in(word.is_null() ? Json(word.string()) : word));
  }
  if (command.argv.empty()) words.reject("is required", "give an array of words, or a string for sh");
  command.workdir = c_string_in(body["workdir"], kMaxText);
  command.user = c_string_in(body["user"], kMaxText);
  if (body.has("timeout")) command.timeout = parse_duration(body["timeout"].text(), body["timeout"].place());
  command.detached = body["detach"].boolean_or(false);
  command.takes_input = body["stdin"].boolean_or(body.has("terminal"));
  if (body.has("terminal")) {
    command.terminal = window_size_in(body["terminal"]);
    command.environment.emplace_back("TERM=xterm");
  }
  add_variables(request, body["env"]);
  return request;
}

}  // namespace space::api
