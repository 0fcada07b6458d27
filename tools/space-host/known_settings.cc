#include "space-host/known_settings.h"

#include <unistd.h>

#include <filesystem>

#include "bucket/location.h"
#include "common/error.h"
#include "common/text.h"
#include "common/units.h"
#include "gateway_state/proxy.h"

namespace space {
namespace {

using Text = const std::string&;

void require(bool holds, Text name, std::string_view cause) {
  if (!holds) throw Error(Exit::usage, name, cause);
}

void anything(Text /*name*/, Text /*value*/) {}
void size(Text name, Text value) { parse_size(value, name); }
void duration(Text name, Text value) { parse_duration(value, name); }
void attempts(Text name, Text value) { parse_count(value, name, 1, 1000); }
void cpus(Text name, Text value) { parse_count(value, name, 1, 32); }
void gateway_proxy(Text /*name*/, Text value) { Proxy::parse(value); }

void on_or_off(Text name, Text value) {
  require(value == "on" || value == "off", name, cat("'", value, "' is not on or off"));
}

void vmm(Text name, Text value) {
  require(value == "auto" || value == "firecracker" || value == "qemu", name,
          cat("'", value, "' is not auto, firecracker or qemu"));
}

void store(Text name, Text value) {
  try {
    Location::parse(value);
  } catch (const Error& error) {
    throw Error(Exit::usage, name, error.cause(), error.remedy());
  }
}

void word(Text name, Text value) {
  require(value.find_first_of(" \t\n") == std::string::npos, name, "has a space in it");
}

void url(Text name, Text value) {
  require(value.find("://") != std::string::npos, name, "is not a URL");
  word(name, value);
}

void endpoint(Text name, Text value) {
  require((value.starts_with("https://") || value.starts_with("http://")) &&
              value.find_first_of("@?# ") == std::string::npos,
          name, "expected https://HOST[:PORT] or http://HOST[:PORT]");
}

void region(Text name, Text value) {
  require(lower_case(value).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_~") == std::string::npos,
          name, cat("'", value, "' is not a region"));
}

void role(Text name, Text value) {
  require(value.starts_with("arn:"), name, cat("'", value, "' is not an ARN"));
}

void sha256(Text name, Text value) {
  require(value.size() == 64 && lower_case(value).find_first_not_of("0123456789abcdef") == std::string::npos,
          name, cat("'", value, "' is not 64 hexadecimal digits"));
}

bool readable_path_is_directory(Text name, Text path) {
  if (access(path.c_str(), R_OK) < 0) throw Error(Exit::usage, name, Error::from_errno("read", path));
  return std::filesystem::is_directory(path);
}

void file(Text name, Text value) {
  require(!readable_path_is_directory(name, value), name, value + " is a directory");
}

void directory(Text name, Text value) {
  require(readable_path_is_directory(name, value), name, value + " is not a directory");
}

void directories(Text name, Text value) {
  for (const std::string_view each : split(value, ':')) {
    if (!each.empty()) directory(name, std::string(each));
  }
}

// CMakeLists.txt takes the names from these rows for the script, so each starts a line.
constexpr KnownSetting kSettings[] = {
    {"SPACE_VMM", vmm},
    {"SPACE_KVM_CHECK", on_or_off},
    {"SPACE_POOL_SIZE", size},
    {"SPACE_RUNTIME_CPUS", cpus},
    {"SPACE_RUNTIME_MEMORY", size},
    {"SPACE_RUNTIME_DISK", size},
    {"SPACE_RESERVE_MEMORY", size, Health::failed},
    {"SPACE_RESERVE_DISK", size, Health::failed},
    {"SPACE_OVERCOMMIT_DISK", on_or_off, Health::failed},
    {"SPACE_CACHE_SIZE", size},
    {"SPACE_CACHE_LIMIT", size},
    {"SPACE_LOCK_TIMEOUT", duration, Health::failed},
    {"SPACE_AGENT_TIMEOUT", duration, Health::failed},
    {"SPACE_STORE", store},
    {"SPACE_STORE_KEY_FILE", file},
    {"SPACE_STORE_ROLE", role},
    {"SPACE_STORE_TIMEOUT", duration},
    {"SPACE_DEBIAN_MIRROR", url},
    {"SPACE_DEBIAN_SECURITY_MIRROR", url},
    {"SPACE_KERNEL_DEB", file},
    {"SPACE_FIRECRACKER_DIR", directory},
    {"SPACE_FIRECRACKER_URL", url},
    {"SPACE_FIRECRACKER_SHA256", sha256},
    {"HTTP_PROXY", word},
    {"HTTPS_PROXY", gateway_proxy},
    {"NO_PROXY", anything},
    {"SSL_CERT_FILE", file},
    {"SSL_CERT_DIR", directories},
    {"REGISTRY_AUTH_FILE", file},
    {"AWS_ACCESS_KEY_ID", word},
    {"AWS_SECRET_ACCESS_KEY", anything},
    {"AWS_SESSION_TOKEN", word},
    {"AWS_PROFILE", anything},
    {"AWS_CONFIG_FILE", file},
    {"AWS_SHARED_CREDENTIALS_FILE", file},
    {"AWS_REGION", region},
    {"AWS_DEFAULT_REGION", region},
    {"AWS_ENDPOINT_URL", endpoint},
    {"AWS_ENDPOINT_URL_S3", endpoint},
    {"AWS_ENDPOINT_URL_STS", endpoint},
    {"AWS_ENDPOINT_URL_SECRETS_MANAGER", endpoint},
    {"AWS_MAX_ATTEMPTS", attempts},
    {"AWS_CA_BUNDLE", file},
    {"HOME", anything},
    {"PATH", anything},
};

}  // namespace

std::span<const KnownSetting> known_settings() { return kSettings; }

}  // namespace space
