#include "agent/container_trust.h"

#include <algorithm>

#include "agent/certificate.h"
#include "agent/system_file.h"
#include "agent/trust.h"
#include "agent/trust_variables.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

std::string inside(std::string_view name) { return cat(kTrustMountPoint, '/', name); }

Json with_item(const Json& list, const Json& item) {
  const std::vector<Json> items = list.items();
  if (std::ranges::find(items, item) != items.end()) return list;
  Json longer = list.is_null() ? Json::array() : list;
  return longer.push(item);
}

}  // namespace

std::string trust_directory(const std::string& bundle) { return bundle + "/space-trust"; }

void write_trust_files(const std::string& bundle, const ContainerRoot& root, const std::string& ca) {
  // Some hosts are not intercepted, so an image without roots gets the guest's.
  std::string roots = root.roots();
  if (roots.empty()) roots = read_system_file(system_bundle());
  const JavaTrustStore java(certificates_in(roots));
  const StringMap files{
      {"ca.pem", ca},
      {"bundle.pem", bundle_with(roots, ca, ca)},
      {"cacerts.jks", java.head() + java.tail(certificates_in(ca).at(0))},
      {"apt.conf", cat("Acquire::https::CaInfo \"", inside("bundle.pem"), "\";\n")},
      {"wgetrc", cat("ca_certificate = ", inside("bundle.pem"), '\n', root.read("/etc/wgetrc"))}};

  const std::string directory = trust_directory(bundle);
  make_directories(directory);
  check(chmod(directory.c_str(), 0755), "open up", directory);
  for (const auto& [name, bytes] : files) publish_file(cat(directory, '/', name), bytes);
}

void make_mount_point(const Json& config) {
  for (const Json& mount : config["mounts"].items()) {
    if (mount["destination"] == "/dev" && mount["source"] == "/dev") make_directories(kTrustMountPoint, 0755);
  }
}

Json with_trust(Json config, const std::string& bundle, const Json& hook) {
  const std::vector<std::string> options{"bind", "ro", "nosuid", "nodev", "noexec"};
  const Json mount = Json::object({{"destination", kTrustMountPoint},
                                   {"type", "bind"},
                                   {"source", trust_directory(bundle)},
                                   {"options", options}});
  Json hooks = config.has("hooks") ? config["hooks"] : Json::object();
  hooks.set("poststop", with_item(hooks["poststop"], hook));
  config.set("hooks", hooks);
  config.set("mounts", with_item(config["mounts"], mount));
  config.set("process", with_trust_variables(config["process"], bundle, ContainerRoot(bundle, config)));
  return config;
}

Json with_trust_variables(Json process, const std::string& bundle, const ContainerRoot& root) {
  StringMap variables = parse_variables(process["env"].strings());
  // These two use GnuTLS, which reads no variable, and a step often runs them right after it has installed
  // ca-certificates.
  variables.insert({{"APT_CONFIG", inside("apt.conf")}, {"SYSTEM_WGETRC", inside("wgetrc")}});
  const TrustPlace place{.ca = read_file(trust_directory(bundle) + "/ca.pem"),
                         .ca_file = inside("ca.pem"),
                         .bundle = inside("bundle.pem"),
                         .java_store = inside("cacerts.jks"),
                         .copies = kTrustMountPoint,
                         .read = [&](const std::string& path) { return root.read(path.c_str()); },
                         .write_copy =
                             [&](const std::string& name, const std::string& bytes) {
                               publish_file(cat(trust_directory(bundle), '/', name), bytes);
                             }};
  return process.set("env",
                     to_assignments(with_trust_variables(variables, process["cwd"].string_or(""), place)));
}

}  // namespace space::agent
