#include "tenant/allowance.h"

#include "common/file.h"
#include "common/text.h"
#include "policy/syntax.h"
#include "policy/widest.h"

namespace space {
namespace {

constexpr int kAllowanceVersion = 1;
constexpr const char* kFile = "allowance.json";

}  // namespace

Allowance Allowance::load(const Root& root) {
  for (const std::string& path : {root.own_path(kFile), root.of_tenant(kDefaultTenant).own_path(kFile)}) {
    const auto text = read_if_exists(path);
    if (!text) continue;
    const Json json = Json::parse(*text, path);
    json.version(kAllowanceVersion);
    const std::vector<std::string> grants = json["grants"].strings();
    return {.most = {json["sandboxes"].natural(), json["cpus"].natural(), json["memory"].natural(),
                     json["disk"].natural()},
            .widest = parse_policy(json["policy"].dump(), path),
            .grants = {grants.begin(), grants.end()}};
  }
  return {};
}

void Allowance::save(const Root& root) const {
  make_directories(parent_of(root.own_path(kFile)));
  replace_file(root.own_path(kFile), to_json().dump() + '\n');
}

Json Allowance::to_json() const {
  return Json::object({{"v", kAllowanceVersion},
                       {"sandboxes", most.sandboxes},
                       {"cpus", most.cpus},
                       {"memory", most.memory_bytes},
                       {"disk", most.disk_bytes},
                       {"grants", Json::array_of(grants)},
                       {"policy", Json::parse(format_policy(widest), "the widest policy")}});
}

std::string parse_grant(std::string_view text) {
  std::string kind = lower_case(text.substr(0, text.find('=')));
  const std::string_view value = text.substr(std::min(text.size(), kind.size() + 1));
  if (kind == "host-port") return cat(kind, '=', parse_count(value, "host-port", 1, UINT16_MAX));
  if (kind == "secret" && is_secret_name(value)) return cat(kind, '=', value);
  if (kind.size() == text.size() && (kind == "publish" || kind == "host-builds" || kind == "drive-rates"))
    return kind;
  throw Error(Exit::usage, text, "no such grant",
              "there are publish, host-builds, drive-rates, host-port=PORT and secret=NAME");
}

void require_grant(const Root& root, const std::string& grant, std::string_view what) {
  if (root.tenant().empty() || Allowance::load(root).grants.contains(grant)) return;
  throw Error(Exit::denied, what, "needs an admin, or a grant",
              cat("the host's operator can run: space token limit ", root.tenant(), " --grant ", grant));
}

void require_host_port(const Root& root, std::uint16_t port) {
  require_grant(root, cat("host-port=", port), cat("--host-port ", port));
}

Policy permitted_policy(const Root& root, const Policy& wanted) {
  if (root.tenant().empty()) return wanted;
  for (const CredentialRule& rule : wanted.credentials) {
    if (!rule.secret.starts_with(kPassedSecretPrefix))
      require_grant(root, "secret=" + rule.secret, "the stored secret " + rule.secret);
  }
  return held_within(wanted, Allowance::load(root).widest);
}

}  // namespace space
