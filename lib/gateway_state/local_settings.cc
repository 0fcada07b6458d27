#include "gateway_state/local_settings.h"

#include <unistd.h>

#include <filesystem>

#include "common/error.h"
#include "common/file.h"
#include "common/settings.h"
#include "common/text.h"
#include "sandbox/record.h"

namespace space {
namespace {

// Where the distributions keep the bundle that their OpenSSL trusts.
constexpr std::array kSystemBundles = {"/etc/ssl/certs/ca-certificates.crt",
                                       "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
                                       "/etc/ssl/cert.pem"};

std::string absolute(std::string_view path) {
  return path.empty() ? "" : std::filesystem::absolute(path).string();
}

// As OpenSSL does, this believes only the files that `openssl rehash` has named.
void append_directory(const Fd& bundle, const std::string& directory) {
  for (const std::string& name : list_directory(directory)) {
    const bool hashed =
        name.find_first_not_of("0123456789abcdef") == 8 && name[8] == '.' && parse_number(name.substr(9));
    if (hashed) write_all(bundle.get(), read_if_exists(cat(directory, '/', name)).value_or("") + '\n');
  }
}

}  // namespace

Fd Uplink::open() const {
  Fd netns = open_if_exists(cat("/proc/", process.pid, "/ns/net"), O_RDONLY);
  if (netns && process.alive()) return netns;
  throw Error(Exit::conflict, "its uplink", cat("has ended with process ", process.pid),
              "give space-gateway another --uplink");
}

LocalSettings LocalSettings::of_host(const Root& root) {
  std::vector<std::string> directories;
  const std::string search_path = root.setting("SSL_CERT_DIR").value_or("");
  for (const std::string_view directory : split(search_path, ':')) {
    if (!directory.empty()) directories.push_back(absolute(directory));
  }
  return {.proxy = proxy_setting(root.settings(), "HTTPS_PROXY").value_or(""),
          .no_proxy = proxy_setting(root.settings(), "NO_PROXY").value_or(""),
          .trust_file = absolute(root.setting("SSL_CERT_FILE").value_or("")),
          .trust_directories = join(directories, ":")};
}

std::optional<LocalSettings> LocalSettings::load(const std::string& path) {
  const auto text = read_if_exists(path);
  // A power loss before the first sync can leave it empty.
  if (!text || text->empty()) return std::nullopt;
  const Json json = Json::parse(*text, path);
  json.version(1);
  LocalSettings settings{.proxy = json["proxy"].string(),
                         .no_proxy = json["no_proxy"].string(),
                         .trust_file = unescape_bytes(json["trust_file"].string()),
                         .trust_directories = unescape_bytes(json["trust_directories"].string())};
  for (const Json& port : json["host_ports"].items()) {
    settings.host_ports.insert(static_cast<std::uint16_t>(port.natural()));
  }
  for (const std::string& each : json["links"].strings()) {
    const Link link = Link::parse(each);
    settings.links[link.port] = link;
  }
  if (const Json uplink = json["uplink"]; !uplink.is_null())
    settings.uplink = {decode_process(uplink["process"]), unescape_bytes(uplink["resolv_conf"].string())};
  return settings;
}

void LocalSettings::save(const std::string& path, Durability survives) const {
  Json ports = Json::array();
  for (const std::uint16_t port : host_ports) ports.push(port);
  Json link_texts = Json::array();
  for (const auto& [port, link] : links) link_texts.push(link.text());
  Json json = Json::object({{"v", 1},
                            {"proxy", proxy},
                            {"no_proxy", no_proxy},
                            {"trust_file", escape_bytes(trust_file)},
                            {"trust_directories", escape_bytes(trust_directories)},
                            {"host_ports", ports},
                            {"links", link_texts}});
  if (uplink) {
    json.set("uplink", Json::object({{"process", encode_process(uplink->process)},
                                     {"resolv_conf", escape_bytes(uplink->resolv_conf)}}));
  }
  replace_file(path, json.dump() + '\n', survives);
}

void LocalSettings::check_trust_file() const {
  if (!trust_file.empty() && access(trust_file.c_str(), R_OK) < 0)
    throw Error(Exit::usage, "SSL_CERT_FILE", Error::from_errno("read", trust_file));
}

Fd LocalSettings::open_trust_store() const {
  if (trust_file.empty() && trust_directories.empty()) {
    for (const char* path : kSystemBundles) {
      if (Fd bundle = open_if_exists(path, O_RDONLY)) return bundle;
    }
  }
  check_trust_file();
  if (!trust_file.empty() && trust_directories.empty()) return open_file(trust_file, O_RDONLY);
  // On a host that trusts nothing this stays empty, and no origin is verified.
  Fd bundle = memory_file();
  if (!trust_file.empty()) write_all(bundle.get(), read_file(trust_file) + '\n');
  for (const std::string_view directory : split(trust_directories, ':')) {
    if (!directory.empty()) append_directory(bundle, std::string(directory));
  }
  check(lseek(bundle.get(), 0, SEEK_SET), "rewind a memory file");
  return bundle;
}

}  // namespace space
