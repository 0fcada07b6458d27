#include "space-runtime/egress.h"

#include <algorithm>
#include <filesystem>

#include "common/file.h"
#include "common/text.h"
#include "common/units.h"
#include "gateway_state/egress_spec.h"
#include "policy/syntax.h"
#include "policy/widest.h"

namespace space::runtime {
namespace {

constexpr std::string_view kPrefix = "space/";
// No namespace of Kubernetes has a dot.
constexpr std::string_view kOutsideKubernetes = "local.host";

std::vector<std::string> words_in(std::string text, std::string_view separators) {
  std::ranges::replace_if(
      text, [&](char each) { return separators.find(each) != std::string_view::npos; }, ' ');
  std::vector<std::string> words;
  for (const std::string_view word : split(without_bom(text), ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

Policy wanted_by(const StringMap& annotations, const UserInput& input) {
  EgressSpec spec;
  for (const auto& [key, value] : annotations) {
    const std::string what = "the annotation " + key;
    const std::string name = key.substr(kPrefix.size());
    if (name == "policy") {
      spec.policy = parse_policy(value, what, unix_time(), input);
    } else if (name == "allow" || name == "private" || name == "secrets") {
      const auto& list = *std::ranges::find(EgressSpec::kLists, name, &EgressSpec::List::key);
      // A secret's methods have commas between them.
      for (const std::string& word : words_in(value, name == "secrets" ? "\t\r\n" : "\t\r\n,"))
        list.add(spec, word, what, input);
    } else {
      throw Error(Exit::usage, what, "is unknown",
                  "there are space/allow, space/private, space/secrets and space/policy");
    }
  }
  return spec.applied_to({});
}

std::string secret_in(std::string_view space, std::string_view name) {
  if (name.starts_with(kPassedSecretPrefix)) name.remove_prefix(kPassedSecretPrefix.size());
  const std::string own = cat(space, '/');
  if (name.find('/') == std::string_view::npos) return cat(own, name);
  if (name.starts_with(own)) return std::string(name);
  throw Error(Exit::denied, cat("the secret ", name), cat("is not in the namespace ", space));
}

// Every word after "nameserver", since c-ares takes several from one line.
std::vector<std::string> name_servers_in(std::string_view resolv_conf) {
  std::vector<std::string> servers;
  for (const std::string_view line : split(resolv_conf, '\n')) {
    const std::vector<std::string> words = words_in(std::string(line), "\t\r,");
    if (!words.empty() && words.front().starts_with("nameserver"))
      servers.insert(servers.end(), words.begin() + 1, words.end());
  }
  return servers;
}

template <typename Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
  list.insert(list.end(), more.begin(), more.end());
}

}  // namespace

// containerd sets these two after the pod's own annotations. Other engines pass on an image's, which could be
// anything, so they count only in the containerd namespace that CRI uses.
PodName PodName::of(const Json& config, const std::string& bundle) {
  const Json annotations = config["annotations"];
  if (annotations["io.container.manager"] == "cri-o")
    throw Error(Exit::unsupported, "CRI-O",
                "does not say a pod's namespace in a way that an image could not");
  if (std::filesystem::path(bundle).parent_path().filename() != "k8s.io") return {};
  return {annotations["io.kubernetes.cri.sandbox-namespace"].string_or(""),
          annotations["io.kubernetes.cri.sandbox-name"].string_or("")};
}

StringMap own_annotations(const Json& config) {
  StringMap annotations = config["annotations"].string_map();
  std::erase_if(annotations, [](const auto& each) { return !each.first.starts_with(kPrefix); });
  return annotations;
}

NodePolicy NodePolicy::load(const Root& root, const UserInput& input) {
  const auto read = [&](const char* name) {
    const std::string path = root.path(cat("runtime/", name));
    const auto text = read_if_exists(path);
    return text ? parse_policy(*text, path, unix_time(), input) : Policy();
  };
  return {read("policy.json"), read("widest.json")};
}

Policy policy_for(const StringMap& annotations, const PodName& pod, const NodePolicy& node,
                  const UserInput& input) {
  Policy wanted = wanted_by(annotations, input);
  for (CredentialRule& rule : wanted.credentials)
    rule.secret = secret_in(pod.space.empty() ? kOutsideKubernetes : pod.space, rule.secret);
  // What every pod has, one may ask for again, as a secret does with its host.
  std::erase_if(wanted.allow,
                [&](const PolicyEntry& entry) { return std::ranges::count(node.base.allow, entry) != 0; });
  Policy widest = node.widest;
  append(widest.deny, node.base.deny);
  try {
    wanted = held_within(std::move(wanted), widest);
  } catch (const Error& error) {
    throw Error(error.code(), error.object(), "is beyond the widest policy of this node",
                "its operator sets that in $SPACE_ROOT/runtime/widest.json");
  }
  Policy policy = node.base;
  policy.deny = wanted.deny;
  policy.allow_by_default |= wanted.allow_by_default;
  policy.explains &= wanted.explains;
  for (const auto list : {&Policy::allow, &Policy::no_intercept}) append(policy.*list, wanted.*list);
  append(policy.private_networks, wanted.private_networks);
  append(policy.credentials, wanted.credentials);
  return policy;
}

void check_name_servers(std::string_view resolv_conf, std::string_view nodes_resolv_conf,
                        const NodePolicy& node) {
  const std::vector<std::string> nodes = name_servers_in(nodes_resolv_conf);
  for (const std::string& server : name_servers_in(resolv_conf)) {
    const auto address = IpAddress::parse(server);
    const auto lists_it = [&](const PolicyEntry& entry) {
      return address && entry.network && entry.network->contains(*address) && entry.port.value_or(53) == 53;
    };
    if (std::ranges::count(nodes, server) != 0 || std::ranges::any_of(node.base.allow, lists_it)) continue;
    throw Error(Exit::denied, "the name server " + server, "is not one that this node trusts",
                cat("its operator can allow udp://", server, ":53 in $SPACE_ROOT/runtime/policy.json"));
  }
}

}  // namespace space::runtime
