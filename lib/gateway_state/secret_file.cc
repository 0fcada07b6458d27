#include "gateway_state/secret_file.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/error.h"
#include "common/file.h"
#include "common/text.h"
#include "gateway_wire/messages.h"
#include "os/lock.h"
#include "policy/policy.h"

namespace space {
namespace {

constexpr std::array<std::string_view, 4> kSourceNames = {"value", "file", "command", "aws"};
constexpr std::size_t kMaxInputBytes = 256 * 1024;

SecretSource parse_source(const Json& field) {
  const auto* found = std::ranges::find(kSourceNames, field.string());
  if (found == kSourceNames.end()) field.reject("is not a known source");
  return static_cast<SecretSource>(found - kSourceNames.begin());
}

bool is_control(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7f; }

}  // namespace

std::string_view name_of(SecretSource source) { return kSourceNames.at(static_cast<std::size_t>(source)); }

bool SecretFile::may_go_to(std::string_view host) const {
  return std::ranges::any_of(hosts, [&](const std::string& pattern) { return host_matches(pattern, host); });
}

std::string stored_secret_path(const Root& root, std::string_view name) {
  return root.path(cat("secrets/", url_encode(name), kSecretSuffix));
}

std::optional<SecretFile> read_secret_file(const std::string& path) {
  const Fd input = open_if_exists(path, O_RDONLY);
  if (!input) return std::nullopt;
  const Secret whole = read_secret(input.get());
  const std::size_t end = whole.reveal().find('\n');
  if (end == std::string_view::npos) throw Error(Exit::failed, path, "is damaged", "set the secret again");
  const Json head = Json::parse(whole.reveal().substr(0, end), path);
  head.version(1);
  return SecretFile{.hosts = head["hosts"].strings(),
                    .source = parse_source(head["source"]),
                    .reference = unescape_bytes(head["reference"].string()),
                    .directory = unescape_bytes(head["directory"].string()),
                    .json_key = head["json_key"].string(),
                    .cache = std::chrono::seconds(head["cache_seconds"].integer()),
                    .updated_at = head["updated_at"].integer(),
                    .body = Secret(whole.reveal().substr(end + 1))};
}

void write_secret_file(const std::string& path, const SecretFile& file) {
  const Json head = Json::object({{"v", 1},
                                  {"hosts", file.hosts},
                                  {"source", name_of(file.source)},
                                  {"reference", escape_bytes(file.reference)},
                                  {"directory", escape_bytes(file.directory)},
                                  {"json_key", file.json_key},
                                  {"cache_seconds", file.cache.count()},
                                  {"updated_at", file.updated_at}});
  Secret whole(head.dump() + '\n');
  whole.append(file.body.reveal());
  if (whole.size() > kMaxInputBytes)
    throw Error(Exit::usage, {}, "the secret's hosts and source are too long");
  make_directories(parent_of(path));
  const Fd lock = lock_file(parent_of(path) + "/lock", {.object = parent_of(path)});
  replace_file(path, whole.reveal());
}

bool read_more(int fd, Secret& into, Deadline deadline) {
  std::array<char, 4096> buffer;
  const std::size_t count = read_some(fd, buffer, deadline);
  into.append({buffer.data(), count});
  explicit_bzero(buffer.data(), count);
  if (into.size() > kMaxInputBytes) throw Error(Exit::usage, {}, "the input is too long to be a secret");
  return count != 0;
}

Secret read_secret(int fd) {
  Secret secret;
  while (read_more(fd, secret)) {
  }
  return secret;
}

Secret read_secret(const std::string& path) {
  const Fd file = open_file(path, O_RDONLY | O_NONBLOCK);
  struct stat status{};
  check(fstat(file.get(), &status), "examine", path);
  if (!S_ISREG(status.st_mode)) throw Error(Exit::usage, path, "is not a regular file");
  return read_secret(file.get());
}

Secret clean_value(const Secret& raw, std::string_view origin) {
  const auto refuse = [&](std::string_view cause, std::string_view remedy = {}) {
    throw Error(Exit::usage, origin, cause, remedy);
  };
  const std::string_view value = trim(without_bom(raw.reveal()));
  if (value.starts_with("\xff\xfe") || value.starts_with("\xfe\xff") ||
      value.find('\0') != std::string_view::npos) {
    refuse("the value is UTF-16 or binary", "save it as UTF-8");
  }
  if (value.empty()) refuse("the value is empty");
  if (value.find_first_of("\r\n") != std::string_view::npos) {
    refuse("the value has several lines, and an HTTP header takes one");
  }
  if (std::ranges::any_of(value, is_control)) refuse("the value has a control character");
  if (value.size() > gateway::kMaxSecretSize)
    refuse(cat("the value is over ", gateway::kMaxSecretSize, " bytes"));
  return Secret(value);
}

}  // namespace space
