#include "agent/trust_variables.h"

#include <algorithm>
#include <array>

#include "agent/boot.h"
#include "agent/certificate.h"
#include "common/text.h"

namespace space::agent {
namespace {

// What a variable names when nobody else has set it.
enum class Default { bundle, only_ca, unset };

struct Variable {
  const char* name;
  Default otherwise = Default::bundle;
  // The setting that it overrides, and the files that may hold that.
  const char* key = nullptr;
  std::array<const char*, 4> files{};
};

constexpr std::array<const char*, 4> kPipFiles{"~/.config/pip/pip.conf", "~/.pip/pip.conf", "/etc/pip.conf"};

constexpr std::array<Variable, 18> kVariables{{
    {"SSL_CERT_FILE"},
    {"CURL_CA_BUNDLE"},
    {"CARGO_HTTP_CAINFO"},
    {"AWS_CA_BUNDLE"},
    {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"},
    {"HTTPLIB2_CA_CERTS"},
    {"PIP_CERT", Default::bundle, "cert", kPipFiles},
    {"REQUESTS_CA_BUNDLE", Default::bundle, "cert", kPipFiles},  // in pip, this one wins
    {"GIT_SSL_CAINFO", Default::bundle, "sslcainfo", {"~/.gitconfig", "/etc/gitconfig"}},
    {"NODE_EXTRA_CA_CERTS", Default::only_ca},
    {"DENO_CERT", Default::only_ca},
    {"NPM_CONFIG_CAFILE",
     Default::unset,
     "cafile",
     {".npmrc", "~/.npmrc", "/usr/local/etc/npmrc", "/etc/npmrc"}},
    {"npm_config_cafile", Default::unset},
    {"CONDA_SSL_VERIFY", Default::unset, "ssl_verify", {"~/.condarc", "/etc/conda/.condarc"}},
    {"NIX_SSL_CERT_FILE", Default::unset},
    {"BUNDLE_SSL_CA_CERT", Default::unset},
    {"COMPOSER_CAFILE", Default::unset},
    {"CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE", Default::unset},
}};

constexpr const char* kJavaOptions = "JAVA_TOOL_OPTIONS";
constexpr std::string_view kJavaStoreOption = "-Djavax.net.ssl.trustStore=";

constexpr int kMostSettingsInAFile = 8;

struct Certificates {
  std::string pem;
  std::string sources;
};

class Merger {
 public:
  Merger(StringMap theirs, const std::string& workdir, const TrustPlace& place)
      : variables_(std::move(theirs)), workdir_(workdir), place_(place) {}

  StringMap merge() && {
    std::vector<Variable> unset;
    Certificates named;
    for (const Variable& variable : kVariables) {
      const auto theirs = variables_.find(variable.name);
      if (theirs == variables_.end()) {
        unset.push_back(variable);
      } else {
        attempt([&] { extend(theirs->second, named); });
      }
    }
    // Ours stand before theirs in some programs, as curl prefers its own variable to SSL_CERT_FILE, and
    // before any setting in a file. So ours must hold what those name.
    std::string bundle = place_.bundle;
    if (!named.pem.empty()) attempt([&] { bundle = bundle_with(named); });
    for (const Variable& variable : unset) {
      if (variable.otherwise != Default::unset)
        variables_[variable.name] = variable.otherwise == Default::only_ca ? place_.ca_file : bundle;
      if (variable.key != nullptr) attempt([&] { follow_setting(variable, named); });
    }
    const auto [java, is_ours] = variables_.try_emplace(kJavaOptions);
    if (is_ours || !java->second.empty()) attempt([&] { extend_java(java->second); });
    return std::move(variables_);
  }

 private:
  std::string locate(std::string_view path) const {
    const auto home = variables_.find("HOME");
    if (path.starts_with("~/")) return cat(home == variables_.end() ? "/root" : home->second, path.substr(1));
    return path.starts_with('/') ? std::string(path) : cat(workdir_, '/', path);
  }

  // A copy is named after its sources, so a thousand commands leave one.
  std::string copy(const std::string& sources, const std::string& bytes, const char* suffix = ".pem") const {
    const std::string name = to_hex(fingerprint(sources).substr(0, 8)) + suffix;
    place_.write_copy(name, bytes);
    return cat(place_.copies, '/', name);
  }

  std::string bundle_with(const Certificates& more) const {
    return copy(more.sources, cat(place_.read(place_.bundle), '\n', more.pem));
  }

  // Only certificates are taken: root may be reading this for another user, and a PEM file may hold a key.
  // Empty if the file needs nothing from us, or has no certificate.
  std::string take_certificates(const std::string& path, Certificates& all) const {
    const std::string text = path == place_.bundle ? "" : place_.read(path);
    if (text.find(place_.ca) != std::string::npos) return {};
    std::string pem;
    for (const std::string& der : certificates_in(text)) pem += to_pem(der);
    if (all.pem.find(pem) == std::string::npos) {
      all.pem += pem;
      all.sources += cat(path, '\0');
    }
    return pem;
  }

  void extend(std::string& value, Certificates& named) const {
    const std::string path = locate(value);
    const std::string pem = take_certificates(path, named);
    if (!pem.empty()) value = copy(path, pem + place_.ca);
  }

  // A setting counts for its own program alone. Each of these formats has lines of "key = value" or "key:
  // value".
  void follow_setting(const Variable& variable, Certificates named) {
    bool found = false;
    for (const char* file : variable.files) {
      const std::string text = file == nullptr ? "" : place_.read(locate(file));
      for (int count = 0; const std::string_view line : split(without_bom(text), '\n')) {
        const std::size_t mark = line.find_first_of("=:");
        if (mark == std::string_view::npos || lower_case(trim(line.substr(0, mark))) != variable.key)
          continue;
        if (++count > kMostSettingsInAFile) break;
        std::string value(trim(line.substr(mark + 1)));
        std::erase_if(value, [](char letter) { return letter == '"' || letter == '\''; });
        found |= !take_certificates(locate(value), named).empty();
      }
    }
    if (found) variables_[variable.name] = bundle_with(named);
  }

  // Images set this for their own ends, which must not cost them the trust store. The last option wins.
  void extend_java(std::string& options) const {
    const std::size_t at = options.rfind(kJavaStoreOption);
    if (at == std::string::npos) {
      options = cat(kJavaStoreOption, place_.java_store, options.empty() ? "" : " ", options);
      return;
    }
    const std::size_t begin = at + kJavaStoreOption.size();
    const std::string path = locate(options.substr(begin, options.find(' ', begin) - begin));
    if (path == place_.java_store) return;
    const std::vector<std::string> theirs = certificates_in_java_store(place_.read(path));
    const std::string ca = certificates_in(place_.ca).at(0);
    if (theirs.empty() || std::ranges::count(theirs, ca) != 0) return;
    const JavaTrustStore store(theirs);
    options += cat(' ', kJavaStoreOption, copy(path, store.head() + store.tail(ca), ".jks"),
                   " -Djavax.net.ssl.trustStoreType=JKS -Djavax.net.ssl.trustStorePassword=changeit");
  }

  StringMap variables_;
  const std::string& workdir_;
  const TrustPlace& place_;
};

}  // namespace

StringMap parse_variables(const std::vector<std::string>& assignments) {
  StringMap variables;
  for (const std::string& assignment : assignments) {
    if (const std::size_t equals = assignment.find('='); equals != std::string::npos)
      variables[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return variables;
}

StringMap with_trust_variables(StringMap theirs, const std::string& workdir, const TrustPlace& place) {
  return Merger(std::move(theirs), workdir, place).merge();
}

}  // namespace space::agent
