#include "parcel/belongings.h"

#include <algorithm>
#include <set>

#include "common/file.h"
#include "common/report.h"
#include "gateway_state/audit_log.h"
#include "gateway_state/configure.h"
#include "policy/syntax.h"

namespace space {
namespace {

constexpr std::size_t kMaxUseCountBytes = kMiB;
constexpr std::array<std::string_view, 9> kNames{"policy", "evidence",     "ca",      "ca-key", "uses",
                                                 "audit",  "audit-before", "console", "vmm"};

std::string path_of(const Sandbox& sandbox, std::string_view name) {
  const GatewayFiles files = files_of(sandbox.root(), sandbox.record());
  const std::array<std::string, kNames.size()> paths{files.policy(),
                                                     files.evidence(),
                                                     files.ca_certificate(),
                                                     files.ca_key(),
                                                     files.use_counts(),
                                                     files.audit_log(),
                                                     previous_audit_log(files.audit_log()),
                                                     sandbox.path("console.log"),
                                                     sandbox.path("vmm.log")};
  return paths.at(std::ranges::find(kNames, name) - kNames.begin());
}

std::string_view content_of(const Belongings& belongings, const std::string& name) {
  const auto found = belongings.find(name);
  return found == belongings.end() ? std::string_view() : found->second;
}

void name_missing_secrets(const GatewayFiles& files, const Policy& policy, const std::string& sandbox) {
  std::set<std::string> named;
  for (const CredentialRule& rule : policy.credentials) {
    // store_policy names the stored ones.
    if (!rule.secret.starts_with(kPassedSecretPrefix) || exists(files.secret(rule.secret))) continue;
    if (!named.insert(rule.secret).second) continue;
    warn(cat(sandbox, ": the value of ", rule.secret.substr(kPassedSecretPrefix.size()),
             " has not come along: space wake says how to give it again"));
  }
}

void adopt_policy(Sandbox& sandbox, const Belongings& belongings, Trust trust) {
  const std::string_view text = content_of(belongings, "policy");
  if (text.empty()) return;
  const Policy policy = parse_policy(text, "the stream's policy");
  const std::string& name = sandbox.record().name;
  if (trust == Trust::none) {
    const std::string aside = sandbox.path("untrusted-policy.json");
    replace_file(aside, format_policy(policy) + '\n');
    return warn(cat(name, ": it is denied everything, since the stream is not trusted (read ", aside,
                    ", and apply it with space policy set)"));
  }
  const GatewayFiles files = files_of(sandbox.root(), sandbox.record());
  store_policy(files, sandbox.record(), policy, Durability::power_loss);
  name_missing_secrets(files, policy, name);
  if (belongings.contains("evidence")) {
    make_directories(files.directory());
    replace_file(files.evidence(), belongings.at("evidence"));
  }
}

// The higher count of each, so that going away and coming back refunds no use.
void merge_use_counts(const std::string& path, std::string_view arriving) {
  if (arriving.size() > kMaxUseCountBytes) throw damaged("its use counts are too long");
  std::map<std::string, std::uint64_t> counts;
  for (const std::string& text : {read_if_exists(path).value_or(""), std::string(arriving)}) {
    if (text.empty()) continue;
    const Json document = Json::parse(text, "use counts");
    document.version(1);
    for (const auto& [rule, count] : document["uses"].members())
      counts[rule] = std::max(counts[rule], count.natural());
  }
  Json uses = Json::object();
  for (const auto& [rule, count] : counts) uses.set(rule, count);
  replace_file(path, Json::object({{"v", 1}, {"uses", uses}}).dump() + '\n');
}

// A family that is here already keeps its CA, which its running guests believe.
void adopt_family_files(const GatewayFiles& files, const Belongings& belongings) {
  const Fd lock = files.lock_family();
  if (!exists(files.ca_key()) && belongings.contains("ca") && belongings.contains("ca-key")) {
    replace_file(files.ca_certificate(), belongings.at("ca"), Durability::power_loss, 0644);
    replace_file(files.ca_key(), belongings.at("ca-key"));
  }
  if (belongings.contains("uses")) merge_use_counts(files.use_counts(), belongings.at("uses"));
}

// space-audit prints lines as they are, and relies on the monitor to have made them inert.
std::string inert_lines(std::string_view text) {
  return printable(text.substr(0, text.rfind('\n') + 1), Newlines::keep);
}

void adopt_logs(const Sandbox& sandbox, const Belongings& belongings, Trust trust) {
  for (const char* name : {"console", "vmm"}) {
    if (belongings.contains(name)) replace_file(path_of(sandbox, name), belongings.at(name));
  }
  if (belongings.contains("audit-before")) {
    replace_file(path_of(sandbox, "audit-before"), inert_lines(belongings.at("audit-before")));
  }
  // This says whose word the lines before it are.
  const std::string arrival =
      AuditEntry("import").set("stream", trust == Trust::full ? "trusted" : "untrusted").line();
  replace_file(path_of(sandbox, "audit"), inert_lines(content_of(belongings, "audit")) + arrival);
}

}  // namespace

Belongings gather_belongings(const Sandbox& sandbox) {
  Belongings belongings;
  for (const std::string_view name : kNames) {
    if (auto text = read_if_exists(path_of(sandbox, name), kMaxFrameBytes))
      belongings.emplace(name, *std::move(text));
  }
  return belongings;
}

void write_belongings(FrameWriter& out, const Belongings& belongings) {
  Json names = Json::array();
  for (const auto& [name, text] : belongings) names.push(name);
  out.write_document(Json::object({{"belongings", names}}));
  for (const auto& [name, text] : belongings) out.write(FrameType::file, text);
}

Belongings read_belongings(FrameReader& in) {
  Belongings belongings;
  for (const std::string& name : in.read_document()["belongings"].strings()) {
    if (std::ranges::find(kNames, name) == kNames.end() || belongings.contains(name)) {
      throw damaged(cat("it has a file '", name.substr(0, 80), '\''));
    }
    belongings[name] = in.read(FrameType::file);
  }
  return belongings;
}

void adopt_belongings(Sandbox& sandbox, const Belongings& belongings, Trust trust) {
  adopt_policy(sandbox, belongings, trust);
  adopt_family_files(files_of(sandbox.root(), sandbox.record()), belongings);
  adopt_logs(sandbox, belongings, trust);
}

std::optional<std::string> tie_to_host(const Sandbox& sandbox) {
  if (!sandbox.record().tenant.empty()) return "a tenant";
  if (!sandbox.record().ports.empty()) return "a published port";
  if (sandbox.record().timer) return "a timer";
  if (sandbox.record().ingress) return "an ingress";
  const GatewayFiles files = files_of(sandbox.root(), sandbox.record());
  for (const CredentialRule& rule : load_policy(files).credentials) {
    if (rule.secret.starts_with(kPassedSecretPrefix)) return "a --secret value";
  }
  const auto settings = LocalSettings::load(files.local_settings());
  if (settings && !settings->host_ports.empty()) return "a --host-port";
  if (settings && !settings->links.empty()) return "a --link";
  return std::nullopt;
}

}  // namespace space
