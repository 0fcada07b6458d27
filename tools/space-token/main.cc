// space-token: the server's tokens, and what each tenant may do. See space-token(1).
#include "cli/environment.h"
#include "cli/table.h"
#include "cli/tool.h"
#include "common/text.h"
#include "pipe/spec_flags.h"
#include "tenant/share.h"
#include "tenant/tokens.h"

namespace space {
namespace {

struct AllowanceFlags {
  std::optional<std::string> sandboxes, cpus, memory, disk;
  std::vector<std::string> grants, revoked;
  EgressFlags egress;

  bool operator==(const AllowanceFlags&) const = default;

  void add_to(CommandLine& line) {
    line.option("--sandboxes", "N", sandboxes, "how many it may have (default: 32)");
    line.option("--cpus", "N", cpus, "of all its sandboxes (default: 64)");
    line.option("--memory", "SIZE", memory, "likewise (default: 32G)");
    line.option("--disk", "SIZE", disk, "of its disks, checkpoints and templates (default: 512G)");
    line.option("--grant", "WHAT", grants,
                "publish, host-builds, drive-rates, host-port=PORT or secret=NAME");
    line.option("--revoke", "WHAT", revoked, "take a grant back");
    egress.add_to(line);
  }

  Allowance laid_over(Allowance allowance) const {
    constexpr std::uint64_t kMost = 1'000'000;
    Share& most = allowance.most;
    if (sandboxes) most.sandboxes = parse_count(*sandboxes, "--sandboxes", 0, kMost);
    if (cpus) most.cpus = parse_count(*cpus, "--cpus", 0, kMost);
    if (memory) most.memory_bytes = parse_size(*memory, "--memory");
    if (disk) most.disk_bytes = parse_size(*disk, "--disk");
    for (const std::string& text : grants) allowance.grants.insert(parse_grant(text));
    for (const std::string& text : revoked) allowance.grants.erase(parse_grant(text));

    const EgressSpec widest = egress.parse();
    if (!widest.secrets.empty())
      throw Error(Exit::usage, "--secret", "is not a limit", "a stored one is --grant secret=NAME");
    if (!widest.links.empty())
      throw Error(Exit::usage, "--link", "is not a limit", "a tenant may link its own sandboxes");
    for (const std::uint16_t port : widest.host_ports) allowance.grants.insert(cat("host-port=", port));
    const bool replaces = widest.allow_all || !widest.allow.empty();
    allowance.widest = widest.applied_to(replaces ? Policy() : allowance.widest);
    return allowance;
  }
};

Root view_of(const Root& root, const std::string& tenant) {
  check_name(tenant, "tenant name");
  root.prepare();
  return root.of_tenant(tenant);
}

void create(const Root& root, const std::string& name, const std::optional<std::string>& tenant,
            bool is_admin, const AllowanceFlags& flags) {
  check_name(name, "token name");
  if (is_admin && (tenant || flags != AllowanceFlags()))
    throw Error(Exit::usage, "--admin",
                "an admin acts as the host itself, and has neither a tenant nor limits");
  if (!is_admin && tenant.value_or(name) == kDefaultTenant)
    throw Error(Exit::usage, kDefaultTenant, "stands for every tenant without limits of its own",
                "choose another name");
  const Root view = is_admin ? root : view_of(root, tenant.value_or(name));
  const auto turn = admit(view, {});
  // First, so that a mistake leaves no token behind. Nobody has the token until it is printed.
  const Allowance allowance = flags.laid_over(Allowance::load(view));
  const std::string token = create_token(root, name, view.tenant());
  if (flags != AllowanceFlags()) allowance.save(view);
  print_line(token);
}

void list(const Root& root, bool as_json) {
  std::vector<std::vector<std::string>> rows{{"NAME", "TENANT", "CREATED"}};
  for (const Token& token : list_tokens(root)) {
    const bool is_admin = token.tenant.empty();
    const std::string created = format_time(token.created_at);
    rows.push_back({token.name, is_admin ? "(admin)" : token.tenant, created});
    if (!as_json) continue;
    print_line(Json::object({{"v", 1},
                             {"name", token.name},
                             {"admin", is_admin},
                             {"tenant", is_admin ? Json() : Json(token.tenant)},
                             {"created", created}})
                   .dump());
  }
  if (!as_json) print_table(rows);
}

void limit(const Root& view, const AllowanceFlags& flags) {
  if (flags != AllowanceFlags()) {
    const auto turn = admit(view, {});
    flags.laid_over(Allowance::load(view)).save(view);
  }
  print_line(describe_allowance(view).dump_pretty());
}

int token_main(int argc, char** argv) {
  CommandLine line(
      "Makes and removes the tokens of `space serve`, and sets what each tenant may do.",
      {"space token create ci --sandboxes 8 --memory 16G --allow @pypi", "space token create ops --admin",
       "space token limit uid-1000 --grant publish", "space token rm ci"});
  std::string name;
  std::optional<std::string> tenant;
  bool is_admin = false;
  bool as_json = false;
  AllowanceFlags flags;
  CommandLine create_verb = line.verb("create", "Print a new token, which is not shown again");
  create_verb.operand("NAME", name, "a DNS label");
  create_verb.flag("--admin", is_admin, "it may do all that the server offers, to every sandbox");
  create_verb.option("--tenant", "TENANT", tenant, "whose it is (default: NAME)");
  flags.add_to(create_verb);
  CommandLine list_verb = line.verb("ls", "List the tokens");
  list_verb.flag("--json", as_json, "one JSON object a line");
  CommandLine remove_verb = line.verb("rm", "Revoke a token; its tenant's sandboxes stay");
  remove_verb.operand("NAME", name, "the token");
  CommandLine limit_verb =
      line.verb("limit", "Change and show a tenant's limits; --allow and the like set its widest policy");
  limit_verb.operand("TENANT", name, "a token's tenant, uid-N for a user of this host, or default");
  flags.add_to(limit_verb);
  line.require_verb();
  line.parse(argc, argv);

  const Root root = open_root().of_tenant({});
  if (create_verb.given()) create(root, name, tenant, is_admin, flags);
  if (list_verb.given()) list(root, as_json);
  if (remove_verb.given()) remove_token(root, name);
  if (limit_verb.given()) limit(view_of(root, name), flags);
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::token_main(argc, argv); });
}
