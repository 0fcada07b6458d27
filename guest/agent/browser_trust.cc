#include "agent/browser_trust.h"

#include <algorithm>
#include <array>

#include "agent/account.h"
#include "agent/boot.h"
#include "agent/nss_database.h"
#include "agent/system_file.h"
#include "common/base64.h"
#include "common/error.h"
#include "common/file.h"
#include "common/json.h"
#include "common/text.h"

namespace space::agent {
namespace {

constexpr const char* kNssDirectory = "/run/space/nssdb";
constexpr const char* kChromiumPolicy = "/run/space/chromium.json";
constexpr std::array kChromiumDirectories{"/etc/chromium", "/etc/opt/chrome", "/etc/opt/chrome_for_testing",
                                          "/etc/opt/edge"};
// Firefox reads one file of policies, and prefers that in /etc.
constexpr std::array kFirefoxSources{kFirefoxPolicies, "/usr/lib/firefox-esr/distribution/policies.json",
                                     "/usr/lib/firefox/distribution/policies.json",
                                     "/usr/lib64/firefox/distribution/policies.json"};

Json object_or_empty(const Json& value) { return value.is_null() ? Json::object() : value; }

void prepare_firefox(const std::string& ca_file) {
  const auto* source = std::ranges::find_if(kFirefoxSources, [](const char* path) { return exists(path); });
  Json file =
      source == kFirefoxSources.end() ? Json::object() : Json::parse(read_system_file(*source), *source);
  Json policies = object_or_empty(file["policies"]);
  Json certificates = object_or_empty(policies["Certificates"]);
  std::vector<std::string> installed = certificates["Install"].strings();
  if (std::ranges::count(installed, ca_file) != 0 && source == kFirefoxSources.begin()) return;
  installed.push_back(ca_file);
  policies.set("Certificates", certificates.set("Install", installed));
  write_system_file(kFirefoxPolicies, file.set("policies", policies).dump() + '\n');
}

}  // namespace

void prepare_browsers(std::string_view ca_file) {
  make_directories(kNssDirectory, 0755);
  for (const char* directory : kChromiumDirectories) {
    attempt(
        [&] { make_system_link(kChromiumPolicy, cat(directory, "/policies/managed/space-gateway.json")); });
  }
  attempt([&] { prepare_firefox(std::string(ca_file)); });
  // Or the first command of every sandbox would wait for it.
  attempt([] { list_nss_database(find_account("root").home); });
}

void trust_ca_in_browsers(std::string_view der) {
  const std::string policy = cat(R"({"CACertificates":[")", base64_encode(der), R"("]})");
  replace_file(kChromiumPolicy, policy, Durability::crash, 0644);
  replace_file(cat(kNssDirectory, "/cert9.db"), nss_database(der), Durability::crash, 0644);
}

void list_nss_database(const std::string& home) try {
  if (home == "/") return;
  const std::string entry =
      cat("\nlibrary=libsoftokn3.so\nname=space gateway\nparameters=configdir='sql:", kNssDirectory,
          "' flags=readOnly,noKeyDB,noModDB\n\n");
  std::string directory = home + "/.pki/nssdb";
  // Newer Chromiums keep theirs here, unless the other exists.
  if (const std::string newer = home + "/.local/share/pki/nssdb"; !exists(directory) && exists(newer))
    directory = newer;
  const std::string path = directory + "/pkcs11.txt";
  const std::string modules = read_system_file(path);
  if (modules.find(kNssDirectory) != std::string::npos) return;
  if (list_directory(home).empty()) return;  // it may be about to take a `git clone`
  make_directories(directory, 0700);
  publish_file(path, modules + entry, 0600);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a browser could not write to this home either
}

}  // namespace space::agent
