// Who may get into which sandbox. Each request names the sandbox in "sandbox".
//
// A pass is an attachment token without an end. With it, a stream that began in time can be made again after
// a snapshot. It ends with its issuer, as every attachment token does.
#pragma once

#include "sandbox/record.h"
#include "space-api/conversation.h"

namespace space::api {

struct Access {
  Root view;
  Record record;
  std::string pass;  // none for a public port
};
// Throws unless the caller may attach, or the request is for a public "port".
Access access_of(const Conversation& talk);
std::optional<std::uint16_t> port_in(const Json& request);

// For a manager. "ttl" -> "token", "sandbox", "expires".
void issue_token(Conversation& talk);
// For a manager, and for clients that cannot renew a token. -> "pass", and "ports_pass" for its ports alone.
void issue_passes(Conversation& talk);
// For a manager. "port", and "public" to change it -> "sandbox", "port", "public".
void expose(Conversation& talk);

// -> "id", "pass".
void issue_pass(Conversation& talk);
// The same for one without a token, who has the SHA-256 "digest" of "before", a pass and "after". The sandbox
// need not be named.
void find_pass(Conversation& talk);

// -> "running", and whether it has an "ingress". If it has, anyone may ask.
void probe(Conversation& talk);

}  // namespace space::api
