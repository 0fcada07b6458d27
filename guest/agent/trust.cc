#include "agent/trust.h"

#include <unistd.h>

#include <array>
#include <utility>

#include "agent/boot.h"
#include "agent/browser_trust.h"
#include "agent/certificate.h"
#include "agent/start_programs.h"
#include "agent/system_file.h"
#include "agent/trust_variables.h"
#include "common/error.h"
#include "common/file.h"
#include "common/text.h"

namespace space::agent {
namespace {

// Where Debian's and Alpine's update-ca-certificates look. It is always written, so that the CA is still in
// the bundle after that package is installed or upgraded, and it is how a later boot knows the earlier CA.
constexpr const char* kAnchor = "/usr/local/share/ca-certificates/space-gateway.crt";
// The same for Red Hat, SUSE and Arch, where the directory exists.
constexpr std::array kOtherAnchorDirectories{"/etc/pki/ca-trust/source/anchors", "/etc/pki/trust/anchors",
                                             "/etc/ca-certificates/trust-source/anchors"};
constexpr const char* kHashedDirectory = "/etc/ssl/certs";
constexpr const char* kLinkName = "space-gateway.pem";  // as update-ca-certificates would name it
constexpr const char* kCaFile = "/run/space/ca.pem";
constexpr const char* kJavaStore = "/run/space/cacerts.jks";
constexpr const char* kCopies = "/run/space/trust";

std::string& current_ca() {
  static std::string pem;
  return pem;
}

bool& is_put_off() {
  static bool put_off = false;
  return put_off;
}

bool is_present(const char* path) { return access(path, F_OK) == 0; }

// A hashed directory numbers the certificates that share a subject, from 0 and without a gap.
std::string hashed_link(std::string_view pem) {
  const std::string hash = subject_hash(certificates_in(pem).at(0));
  for (int number = 0;; ++number) {
    std::string path = cat(kHashedDirectory, '/', hash, '.', number);
    const auto status = status_of(path);
    if (!status || (S_ISLNK(status->st_mode) && read_link(path) == kLinkName)) return path;
  }
}

void update_disk(const std::string& old_pem, const std::string& pem) {
  for (const char* bundle : kBundles) {
    if (!is_present(bundle) && bundle != system_bundle()) continue;
    attempt([&] {
      edit_system_file(bundle, [&](std::string_view old) { return bundle_with(old, old_pem, pem); });
    });
  }
  for (const char* directory : kOtherAnchorDirectories) {
    if (is_present(directory)) attempt([&] { write_system_file(cat(directory, "/space-gateway.crt"), pem); });
  }
  attempt([&] {
    if (!old_pem.empty() && old_pem != pem) remove_file(hashed_link(old_pem));
  });
  attempt([&] {
    make_system_link(kAnchor, cat(kHashedDirectory, '/', kLinkName));
    make_system_link(kLinkName, hashed_link(pem));
  });
  // Last, so that after a crash the old CA is still known, and can be taken out of the bundles.
  attempt([&] { write_system_file(kAnchor, pem); });
}

std::string bundle_without(std::string bundle, std::string_view pem) {
  for (std::size_t at = 0; !pem.empty() && (at = bundle.find(pem, at)) != std::string::npos;)
    bundle.erase(at, pem.size());
  return bundle;
}

std::string version_of(const char* path) {
  struct stat status{};
  stat(path, &status);
  return cat(path, ' ', status.st_ino, ' ', status.st_size, ' ', status.st_mtim.tv_sec);
}

// The system's bundle, without any gateway's CA. It is read at boot, so a create finds the work done.
struct Roots {
  std::string version = version_of(system_bundle());
  JavaTrustStore java{
      certificates_in(bundle_without(read_system_file(system_bundle()), read_system_file(kAnchor)))};

  bool are_current() const { return version == version_of(system_bundle()); }
};

Roots& roots() {
  static Roots known;
  return known;
}

// Java's store replaces its own roots, so it needs the system's too: some hosts are not intercepted. What it
// holds is noted only once it has been written, so a failure is made good before the next command.
void renew_java_store() {
  static std::string written;
  if (!roots().are_current()) roots() = {};
  std::string wanted = roots().version + current_ca();
  if (wanted == written) return;
  const JavaTrustStore& store = roots().java;
  replace_file(kJavaStore, store.head() + store.tail(certificates_in(current_ca()).at(0)), Durability::crash,
               0644);
  written = std::move(wanted);
}

// For the programs that are running. Java has read its store already.
void renew_copies(const std::string& old_pem) {
  for (const std::string& name : list_directory(kCopies)) {
    const std::string path = cat(kCopies, '/', name);
    if (name.ends_with(".pem"))
      publish_file(path, bundle_with(read_system_file(path), old_pem, current_ca()));
  }
}

}  // namespace

const char* system_bundle() {
  const auto* found = std::ranges::find_if(kBundles, is_present);
  return found != kBundles.end() ? *found : kBundles.front();
}

std::string gateway_ca() {
  const std::string pem = read_system_file(kCaFile);
  return pem.empty() ? read_system_file(kAnchor) : pem;
}

std::string bundle_with(std::string_view old_bundle, std::string_view old_pem, std::string_view new_pem) {
  std::string bundle;
  bundle.reserve(old_bundle.size() + 1 + new_pem.size());
  bundle = old_bundle;
  if (old_pem != new_pem) bundle = bundle_without(std::move(bundle), old_pem);
  if (bundle.find(new_pem) != std::string::npos) return bundle;
  if (!bundle.empty() && !bundle.ends_with('\n')) bundle += '\n';
  return std::move(bundle += new_pem);
}

void prepare_trust() {
  make_directories(parent_of(kAnchor), 0755);
  make_directories(kHashedDirectory, 0755);
  list_directory(kHashedDirectory);
  make_directories(kCopies, 0755);
  prepare_browsers(kCaFile);
  roots();
}

void trust_ca(const std::string& pem) {
  const std::string whole = cat(trim(pem), '\n');
  if (whole == current_ca()) return;
  if (certificates_in(whole).empty()) throw Error(Exit::usage, "the CA", "not a certificate");
  attempt([&] { replace_file(kCaFile, whole, Durability::crash, 0644); });
  if (is_put_off()) return;
  const std::string earlier = std::exchange(current_ca(), whole);
  bool roots_were_current = false;
  attempt([&] { roots_were_current = roots().are_current(); });
  attempt([&] { update_disk(read_system_file(kAnchor), whole); });
  if (roots_were_current) roots().version = version_of(system_bundle());  // only the CA has changed there
  attempt(renew_java_store);
  attempt([&] { trust_ca_in_browsers(certificates_in(whole).at(0)); });
  if (earlier.empty()) return;
  attempt([&] { renew_copies(earlier); });
  attempt(run_new_ca_program);
}

void put_trust_off() { is_put_off() = true; }

void refresh_trust() {
  if (is_put_off() && exists(kCaFile)) {
    is_put_off() = false;
    attempt([] { trust_ca(gateway_ca()); });
  }
  if (!current_ca().empty()) attempt(renew_java_store);
}

StringMap trusting_environment(StringMap theirs, const std::string& workdir) {
  if (current_ca().empty()) return theirs;
  theirs.try_emplace("PLAYWRIGHT_FIREFOX_POLICIES_JSON", kFirefoxPolicies);
  const auto write_copy = [](const std::string& name, const std::string& bytes) {
    publish_file(cat(kCopies, '/', name), bytes);
  };
  return with_trust_variables(std::move(theirs), workdir,
                              {.ca = current_ca(),
                               .ca_file = kCaFile,
                               .bundle = system_bundle(),
                               .java_store = kJavaStore,
                               .copies = kCopies,
                               .read = read_system_file,
                               .write_copy = write_copy});
}

}  // namespace space::agent
