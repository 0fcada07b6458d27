// space-policy: shows, changes, learns and questions a sandbox's egress policy.
#include <algorithm>
#include <cctype>
#include <filesystem>

#include "cli/command_line.h"
#include "cli/environment.h"
#include "cli/tool.h"
#include "common/report.h"
#include "gateway_state/configure.h"
#include "gateway_state/control.h"
#include "pipe/spec_flags.h"
#include "policy/syntax.h"
#include "sandbox/sandbox.h"
#include "space-policy/check.h"
#include "space-policy/learn.h"

namespace space {
namespace {

void warn_of_dropped_placeholders(const StringMap& before, const Record& record) {
  for (const auto& [variable, placeholder] : before) {
    if (record.gateway_env.contains(variable)) continue;
    warn(cat(record.title(), ": the new policy has no rule for $", variable,
             ", so that credential is withdrawn"));
  }
}

void change_policy(const Root& root, const std::string& id, const EgressSpec& change) {
  Sandbox sandbox = Sandbox::lock(root, id);
  const GatewayFiles files = files_of(root, sandbox.record());
  const Policy policy = change.applied_to(change.policy ? Policy() : load_policy(files));
  if (const auto settings = LocalSettings::load(files.local_settings())) check_settings(*settings, policy);
  const StringMap placeholders = sandbox.record().gateway_env;
  store_policy(files, sandbox.record(), policy, Durability::power_loss);
  // What space-create has asked of a gateway that is yet to start must not undo this.
  if (change.policy) clear_request(files);
  if (const EgressSpec pending = pending_request(files); pending.policy)
    leave_request(files, pending.beneath(change));
  // Without a monitor nothing flows, and the next one reads the file.
  ask_monitor(files, kReload);
  sandbox.save();
  warn_of_dropped_placeholders(placeholders, sandbox.record());
  for (const PolicyEntry& entry : change.allow) {
    const Decision lookup = decide_lookup(policy, entry.pattern);
    if (!entry.network && !lookup.allowed) warn(cat(entry.text(), " is still refused, by ", lookup.rule));
  }
}

EgressSpec parse_additions(const std::vector<std::string>& destinations,
                           const std::vector<std::string>& networks) {
  if (destinations.empty() && networks.empty())
    throw Error(Exit::usage, "allow", "expected NAME DESTINATION...");
  EgressSpec spec;
  for (const std::string& text : destinations)
    std::ranges::move(parse_entries(text, user_input()), std::back_inserter(spec.allow));
  for (const std::string& text : networks) spec.private_networks.push_back(parse_network(text, user_input()));
  return spec;
}

// A file is read without root. No sandbox's name has a dot or a slash.
Destinations read_log(const std::string& source) {
  if (is_served()) return Destinations::of(files_of(open_root(), source));
  std::error_code ignored;
  const bool is_file = exists(source) && !std::filesystem::is_directory(source, ignored);
  if (!is_file && source != "-" && source.find_first_of("./") == std::string::npos)
    return Destinations::of(files_of(open_root(), source));
  try {
    return Destinations::of_file(source);
  } catch (const Error& error) {
    throw Error(error.code() == Exit::failed ? Exit::usage : error.code(), {}, error);
  }
}

int check_url(const GatewayFiles& files, const std::vector<std::string>& request, bool as_json) {
  if (request.empty() || request.size() > 2) throw Error(Exit::usage, "check", "expected NAME [METHOD] URL");
  std::string method = request.size() == 2 ? request.front() : "GET";
  if (!is_http_token(method)) throw Error(Exit::usage, method, "is not an HTTP method");
  std::ranges::transform(method, method.begin(), [](char c) { return static_cast<char>(std::toupper(c)); });
  Judge judge(files);
  const Answer answer = check_request(judge, method, request.back());
  print_line(as_json ? answer.to_json().dump() : answer.sentence());
  return static_cast<int>(answer.decision.allowed ? Exit::ok : Exit::failed);
}

int policy_main(int argc, char** argv) {
  CommandLine command_line(
      "Show, change, learn or question a sandbox's egress policy.",
      {"space policy set dev policy.json", "space policy check dev POST https://api.example.com/v1",
       "space policy allow dev example.org @pypi", "space policy learn audit.jsonl > policy.json"});
  std::string name;
  std::string path;
  std::vector<std::string> request;
  std::vector<std::string> destinations;
  std::vector<std::string> networks;
  bool as_json = false;
  command_line.verb("show", "print the policy in force").operand("NAME", name, "the sandbox");
  CommandLine set_verb = command_line.verb("set", "replace the policy, for open connections too");
  set_verb.operand("NAME", name, "the sandbox");
  set_verb.operand("FILE", path, "the policy; - is stdin");
  CommandLine allow_verb = command_line.verb("allow", "add to the policy, at once");
  allow_verb.operand("NAME", name, "the sandbox");
  allow_verb.operands("DEST", destinations, "a name, *.pattern, tcp://name:port, network or @preset");
  allow_verb.option("--private", "CIDR", networks, "let allowed names resolve into this private network");
  CommandLine learn_verb = command_line.verb("learn", "print the smallest policy that allows what a run did");
  learn_verb.operand("SOURCE", path, "a saved audit log, - for stdin, or a sandbox");
  CommandLine check_verb =
      command_line.verb("check", "name the rule that decides a request; nothing is sent");
  check_verb.operand("NAME", name, "the sandbox");
  check_verb.operands("REQUEST", request, "[METHOD] URL; exit 1 means denied");
  check_verb.flag("--json", as_json, "print the outcome as JSON");
  command_line.require_verb();
  command_line.parse(argc, argv);

  if (learn_verb.given()) {
    print_line(format_policy(learn_policy(read_log(path))));
    return 0;
  }
  const Root root = open_root();
  if (set_verb.given() || allow_verb.given()) {
    const std::string id = resolve_sandbox(root, name);
    change_policy(root, id,
                  set_verb.given() ? EgressSpec{.policy = read_policy_file(path)}
                                   : parse_additions(destinations, networks));
    return 0;
  }
  const GatewayFiles files = files_of(root, name);
  if (check_verb.given()) return check_url(files, request, as_json);
  print_line(format_policy(load_policy(files)));
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::policy_main(argc, argv); });
}
