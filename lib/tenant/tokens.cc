#include "tenant/tokens.h"

#include <algorithm>

#include "api_wire/token_kinds.h"
#include "common/file.h"
#include "common/random.h"
#include "common/sha256.h"
#include "common/text.h"
#include "common/units.h"

namespace space {
namespace {

constexpr int kTokenVersion = 1;
constexpr std::size_t kIssuerDigits = 16;
constexpr std::size_t kRandomBytes = 20;

std::string token_path(const Root& root, std::string_view digest) {
  return cat(root.path("tokens/"), digest.substr(0, kIssuerDigits), ".json");
}

std::optional<Json> read_versioned(const std::string& path) {
  const auto text = read_if_exists(path);
  if (!text) return std::nullopt;
  Json json = Json::parse(*text, path);
  json.version(kTokenVersion);
  return json;
}

std::optional<Token> load_token(const Root& root, std::string_view digest) {
  const auto json = read_versioned(token_path(root, digest));
  if (!json) return std::nullopt;
  return Token{(*json)["name"].string(), (*json)["tenant"].string(), (*json)["created_at"].integer(),
               (*json)["sha256"].string()};
}

TransientLock lock_tokens(const Root& root) {
  root.prepare();
  make_directories(root.path("tokens"));
  return TransientLock::take(root.lock_path("tokens", "all"), root.wait_for("the tokens"));
}

std::string signature(const Root& root, std::string_view claims) {
  const std::string path = root.path("tokens/signing-key");
  if (!exists(path)) {
    const TransientLock lock = lock_tokens(root);
    const Json key = Json::object({{"v", kTokenVersion}, {"key", to_hex(random_bytes(32))}});
    if (!exists(path)) replace_file(path, key.dump() + '\n');
  }
  return to_hex(hmac_sha256(read_versioned(path).value()["key"].string(), claims));
}

std::optional<Caller> of_attachment(const Root& root, std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '_');
  if (parts.size() != 5 || !same_digest(parts[4], signature(root, token.substr(0, token.rfind('_')))))
    return std::nullopt;
  Caller caller{.issuer = std::string(parts[2]),
                .attaches = true,
                .only_ports = token.starts_with(kPortsPrefix),
                .sandbox = std::string(parts[1]),
                .expires_at = static_cast<std::int64_t>(parse_number(parts[3]).value())};
  if (caller.issuer.starts_with('u')) {
    caller.tenant = Caller::of_user(static_cast<uid_t>(parse_number(parts[2].substr(1)).value())).tenant;
    return caller;
  }
  const auto issuer = load_token(root, caller.issuer);
  if (!issuer) return std::nullopt;
  caller.tenant = issuer->tenant;
  return caller;
}

}  // namespace

std::string create_token(const Root& root, const std::string& name, const std::string& tenant) {
  const TransientLock lock = lock_tokens(root);
  if (std::ranges::count(list_tokens(root), name, &Token::name) != 0)
    throw Error(Exit::conflict, name, "a token of this name exists", "space token rm " + name);
  std::string token = cat(kManagementPrefix, to_hex(random_bytes(kRandomBytes)));
  const std::string digest = sha256(token);
  const Json stored = Json::object({{"v", kTokenVersion},
                                    {"name", name},
                                    {"tenant", tenant},
                                    {"created_at", unix_time()},
                                    {"sha256", digest}});
  replace_file(token_path(root, digest), stored.dump() + '\n');
  return token;
}

std::vector<Token> list_tokens(const Root& root) {
  std::vector<Token> tokens;
  for (const std::string& file : list_directory(root.path("tokens"))) {
    if (auto token = file.ends_with(".json") ? load_token(root, file) : std::nullopt)
      tokens.push_back(*token);
  }
  std::ranges::sort(tokens, {}, &Token::name);
  return tokens;
}

void remove_token(const Root& root, const std::string& name) {
  const TransientLock lock = lock_tokens(root);
  const std::vector<Token> tokens = list_tokens(root);
  const auto found = std::ranges::find(tokens, name, &Token::name);
  if (found == tokens.end()) throw Error(Exit::not_found, name, "no such token", "see space token ls");
  remove_file(token_path(root, found->digest));
  sync_path(root.path("tokens"));
}

Caller Caller::of_user(uid_t uid) {
  return {
      .issuer = cat('u', uid), .tenant = uid == 0 ? "" : cat("uid-", uid), .manages = true, .attaches = true};
}

Caller Caller::of_token(const Token& token) {
  return {.issuer = token.digest.substr(0, kIssuerDigits), .tenant = token.tenant, .manages = true};
}

std::optional<Caller> Caller::of_token(const Root& root, std::string_view token) {
  if (token.starts_with(kAttachmentPrefix) || token.starts_with(kPortsPrefix))
    return of_attachment(root, token);
  const std::string digest = sha256(token);
  const auto stored = load_token(root, digest);
  if (!stored || !same_digest(stored->digest, digest)) return std::nullopt;
  return of_token(*stored);
}

std::string attachment_token(const Root& root, const Caller& issuer, const std::string& id,
                             std::int64_t expires_at) {
  const std::string claims =
      cat(issuer.only_ports ? kPortsPrefix : kAttachmentPrefix, id, '_', issuer.issuer, '_', expires_at);
  return cat(claims, '_', signature(root, claims));
}

}  // namespace space
