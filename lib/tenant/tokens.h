// The tokens by which the server knows its callers.
//
// A management token is random, and only its digest is stored. An attachment token is stored nowhere: it
// names a sandbox, its issuer and its end, and is signed with a key that only root has. It ends with its
// issuer too.
#pragma once

#include <optional>
#include <vector>

#include "root/root.h"

namespace space {

struct Token {
  std::string name;
  std::string tenant;  // empty for an admin
  std::int64_t created_at = 0;
  std::string digest;
};

// Returns the token itself. Throws Exit::conflict if the name is taken.
std::string create_token(const Root& root, const std::string& name, const std::string& tenant);
std::vector<Token> list_tokens(const Root& root);
// Throws Exit::not_found.
void remove_token(const Root& root, const std::string& name);

constexpr std::int64_t kNoExpiry = 0;

struct Caller {
  std::string issuer;  // the start of a management token's digest, or "u" and a uid
  std::string tenant;  // empty for an admin
  bool manages = false;
  bool attaches = false;
  bool only_ports = false;  // of the sandbox that it attaches to
  std::string sandbox;      // the id of the only one that it may attach to; empty for any of its tenant's
  std::int64_t expires_at = kNoExpiry;

  // Someone on the Unix socket. Root is an admin.
  static Caller of_user(uid_t uid);
  static Caller of_token(const Token& token);
  // Nothing if it is not a token of this root, or no longer. Whether it has expired is left to ask.
  static std::optional<Caller> of_token(const Root& root, std::string_view token);
};

// It opens only ports if the issuer does.
std::string attachment_token(const Root& root, const Caller& issuer, const std::string& id,
                             std::int64_t expires_at);

}  // namespace space
