#include "pipe/served.h"

#include <unistd.h>

#include "cli/environment.h"
#include "common/text.h"
#include "policy/syntax.h"
#include "remote/server.h"

namespace space {
namespace {

RemoteServer server() { return {server_url().value(), variable("SPACE_TOKEN").value_or("")}; }

}  // namespace

int run_served(const std::string& verb, const Json& arguments, std::string* out, int upload) {
  const auto on_out = [&](std::string_view bytes) {
    out != nullptr ? void(*out += bytes) : write_all(STDOUT_FILENO, bytes);
  };
  const auto on_err = [](std::string_view bytes) {
    write_all(STDERR_FILENO, printable(bytes, Newlines::keep));
  };
  return server().run(verb, arguments, {on_out, on_err, upload});
}

std::unique_ptr<Client> served_client(const std::string& name_or_id, bool wakes) {
  if (name_or_id.empty()) check_name(name_or_id);
  return std::make_unique<ServedClient>(std::make_shared<RemoteServer>(server()),
                                        Json::object({{"sandbox", name_or_id}, {"wake", wakes}}));
}

std::vector<PolicyEntry> served_preset(std::string_view name) {
  std::vector<PolicyEntry> entries;
  for (const std::string& text : server().get({"v1", "presets", std::string(name)})["allow"].strings())
    entries.push_back(parse_entry(text));
  return entries;
}

Json secret_values(const std::vector<CredentialRule>& secrets) {
  Json values = Json::object();
  for (const CredentialRule& rule : secrets) {
    const auto value = variable(rule.env);
    if (!value)
      throw Error(Exit::usage, "--secret", cat("the variable ", rule.env, " is not set"), "export it");
    values.set(rule.env, *value);
  }
  return values;
}

}  // namespace space
