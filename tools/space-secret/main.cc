// space-secret: says where each credential comes from, and which hosts it may go to. No verb prints a value.
#include <sys/prctl.h>

#include <algorithm>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/tool.h"
#include "common/file.h"
#include "common/text.h"
#include "common/units.h"
#include "policy/syntax.h"
#include "space-secret/set.h"

namespace space {
namespace {

std::string path_of(const Root& root, const std::string& name) {
  if (is_secret_name(name)) return stored_secret_path(root, name);
  throw Error(Exit::usage, {}, "a secret's name is up to 64 letters, digits, dots, dashes and underscores",
              "NAMESPACE/NAME has two such names");
}

// A command is left out, since it may well have a token among its arguments.
Json describe(const std::string& name, const SecretFile& file) {
  Json json =
      Json::object({{"v", 1}, {"name", name}, {"hosts", file.hosts}, {"source", name_of(file.source)}});
  if (file.source == SecretSource::file || file.source == SecretSource::aws) json.set("from", file.reference);
  if (file.source == SecretSource::command || file.source == SecretSource::aws) {
    json.set("cache_seconds", file.cache.count());
  }
  return json.set("updated", format_time(file.updated_at));
}

void print_table(const std::vector<Json>& secrets) {
  std::vector<std::array<std::string, 4>> rows = {{"NAME", "HOSTS", "UPDATED", "SOURCE"}};
  for (const Json& secret : secrets) {
    rows.push_back({secret["name"].string(), join(secret["hosts"].strings(), ","), secret["updated"].string(),
                    cat(secret["source"].string(), ' ', printable(secret["from"].string_or("")))});
  }
  std::array<std::size_t, 4> widths{};
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths.at(i) = std::max(widths.at(i), row.at(i).size() + 2);
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line += row.at(i) + std::string(widths.at(i) - row.at(i).size(), ' ');
    print_line(trim(line));
  }
}

void list(const Root& root, bool as_json) {
  std::vector<Json> secrets;
  for (const std::string& entry : list_directory(root.path("secrets"))) {
    if (!entry.ends_with(kSecretSuffix)) continue;
    const std::string name = unescape_bytes(entry.substr(0, entry.size() - kSecretSuffix.size()));
    if (const auto file = read_secret_file(stored_secret_path(root, name)))
      secrets.push_back(describe(name, *file));
  }
  if (!as_json) return print_table(secrets);
  for (const Json& secret : secrets) print_line(secret.dump());
}

void set(const Root& root, const std::string& name, const SetOptions& options) {
  const std::string path = path_of(root, name);
  const SecretFile file = describe_secret(name, options);
  root.prepare();
  write_secret_file(path, file);
}

void remove(const Root& root, const std::string& name) {
  const std::string path = path_of(root, name);
  if (!exists(path)) throw Error(Exit::not_found, name, "no such secret", "see space secret ls");
  remove_file(path);
  sync_path(parent_of(path));
}

int secret_main(int argc, char** argv) {
  CommandLine command_line(
      "Keep the credentials that gateways add to requests.",
      {"space secret set billing --host api.example.com < key.txt",
       "space secret set forge --host git.example.com --from-command 'gh auth token'", "space secret ls"});
  std::string name;
  SetOptions options;
  bool as_json = false;
  CommandLine set_verb = command_line.verb("set", "store or replace a secret; by default its value is stdin");
  set_verb.operand("NAME", name, "what policies call it");
  set_verb.option("--host", "HOST", options.hosts, "a host or *.pattern that it may go to; repeat for more");
  set_verb.option("--from-file", "FILE", options.from_file, "read this file at each use");
  set_verb.option("--from-command", "COMMAND", options.from_command, "take the output of this shell command");
  set_verb.option("--from-aws", "ARN", options.from_aws, "ask AWS Secrets Manager");
  set_verb.option("--json-key", "KEY", options.json_key, "take this member of an AWS secret that is JSON");
  set_verb.option("--cache", "DURATION", options.cache, "how long a command's or AWS's value is kept (5m)");
  CommandLine list_verb = command_line.verb("ls", "list the secrets, without their values");
  list_verb.flag("--json", as_json, "one JSON object a line");
  command_line.verb("rm", "remove a secret").operand("NAME", name, "the secret");
  command_line.require_verb();
  command_line.parse(argc, argv);

  check(prctl(PR_SET_DUMPABLE, 0), "forbid core dumps");
  const Root root = open_root();
  if (set_verb.given()) {
    set(root, name, options);
  } else if (list_verb.given()) {
    list(root, as_json);
  } else {
    remove(root, name);
  }
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::secret_main(argc, argv); });
}
