// Everything that the gateway's front and its monitor can say to each other.
//
// The front holds no policy. It describes what the guest wants and the monitor decides, once when
// asked (Admit) and again when it acts (Connect, FetchSecret), because a front may lie. A request
// carries an id, which its one reply repeats; replies may come in any order.
//
// A request on an open connection needs no round trip: the front keeps the connection's Verdict
// until PolicyChanged, and a secret until its lease ends or SecretsChanged.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "common/fd.h"
#include "common/secret.h"
#include "policy/policy.h"

namespace space::gateway {

// Caps, in bytes or elements. Longer prose and audit fields are cut; anything else is an error.
inline constexpr std::size_t kMaxNameSize = 253;
inline constexpr std::size_t kMaxMethodSize = 32;
inline constexpr std::size_t kMaxProseSize = 400;
inline constexpr std::size_t kMaxPathSize = 1024;
inline constexpr std::size_t kMaxSecretSize = 16 * 1024;
inline constexpr std::size_t kMaxAddresses = 64;
inline constexpr std::size_t kMaxRecords = 256;
inline constexpr std::size_t kMaxRecordBytes = 16 * 1024;  // of all those in one answer
inline constexpr std::size_t kMaxMethods = 16;
inline constexpr std::size_t kMaxCredentials = 32;  // for one host and port
inline constexpr std::size_t kMaxAuditRecords = 24;

using RequestId = std::uint32_t;

// What the guest turned out to speak. A guest that has said nothing yet counts as opaque.
enum class Traffic : std::uint8_t { opaque, tls, http };

struct Endpoint {
  std::uint32_t address = 0;  // IPv4, in host byte order: where the guest connected to
  std::uint16_t port = 0;
  Traffic traffic = Traffic::opaque;
  std::string name;  // SNI or Host, lower case, no final dot; empty if absent or an address

  bool operator==(const Endpoint&) const = default;
};

// From the front to the monitor.

// Sent once, when the front is confined.
struct Ready {};

// A DNS question of class IN. The monitor audits these itself. Reply: Resolved.
struct Resolve {
  RequestId id = 0;
  std::string name;  // lower case, no final dot; only letters, digits, '-', '_' and '.'
  std::uint16_t type = 0;
};

// May the guest talk to this destination? Sends nothing and is not audited: the front may ask as a
// guess, and reports the outcome in an AuditRecord. Reply: Verdict.
struct Admit {
  RequestId id = 0;
  Endpoint endpoint;
};

// Reply: Connected.
struct Connect {
  RequestId id = 0;
  Endpoint endpoint;
};

// Asks for the value of a credential rule, and counts one use of it. Reply: SecretLease.
struct FetchSecret {
  RequestId id = 0;
  std::uint32_t rule = 0;  // CredentialOffer::key
  Endpoint endpoint;
};

// Why a request that seems to want a key went without it: its method, its path, or the placeholder's place.
enum class Mismatch : std::uint8_t { none, method, path, place };

struct Withheld {
  Mismatch why = Mismatch::none;
  std::uint32_t rule = 0;  // CredentialOffer::key of the one that came closest
};

// One finished or refused request, or one connection that was not inspected.
struct AuditRecord {
  Endpoint endpoint;
  bool allowed = false;
  std::string rule;    // Verdict::rule, or the name of the front's own check, such as "framing"
  std::string reason;  // why it was refused or failed; empty otherwise
  std::string method;  // empty unless it was a request; a guest's bytes, as is the path
  std::string path;    // without the query
  std::uint16_t status = 0;
  std::uint64_t bytes_sent = 0;  // of the body, from the guest to the origin
  std::uint64_t bytes_received = 0;
  std::string credential;  // names of the secrets used, joined by commas
  Withheld withheld;
};

// No reply.
struct Audit {
  std::vector<AuditRecord> records;
};

// Answers each PolicyChanged: from now on no byte passes under an older verdict, and every audit record
// from before has been sent.
struct PolicyApplied {};

using ToMonitor = std::variant<Ready, Resolve, Admit, Connect, FetchSecret, Audit, PolicyApplied>;

// From the monitor to the front.

// Sent first, and again whenever either part changes. The front parses neither until it needs TLS.
struct Trust {
  Secret authority;  // PEM: the sandbox's CA certificate (with a subject key id) and private key
  Fd roots;          // a file or memfd of PEM certificates, against which origins are verified
};

// The values are DNS response codes.
enum class Lookup : std::uint8_t { found = 0, failed = 2, no_such_name = 3, refused = 5 };

struct Resolved {
  RequestId id = 0;
  Lookup result = Lookup::failed;
  std::uint32_t ttl_seconds = 0;
  std::vector<std::uint32_t> addresses;  // IPv4, host byte order; none unless type A was asked
  std::vector<std::string> records;      // for any other type: the data of each, with no name compressed
};

struct CredentialOffer {
  std::uint32_t key = 0;    // the monitor's handle on the rule, unique within one policy
  CredentialRule rule;      // without max_uses and expires, which are the monitor's to enforce
  std::string placeholder;  // the text that stands for the value in the guest, if the rule has `env`
};

// `relay` and `inspect` both allow. They differ for TLS alone, which `inspect` intercepts: plain
// HTTP is always inspected and opaque traffic never.
enum class Handling : std::uint8_t { refuse, relay, inspect };

struct Verdict {
  RequestId id = 0;
  Handling handling = Handling::refuse;
  std::string rule;                          // the deciding rule, as the audit log names it
  std::string reason;                        // for a refusal: a sentence that the guest is shown
  std::vector<CredentialOffer> credentials;  // of this name and port, if TLS is inspected
  bool explains = true;                      // a refusal; otherwise the guest is only cut off
};

struct Connected {
  RequestId id = 0;
  Fd socket;             // connected, non-blocking, past any proxy's reply; or none, and then:
  bool refused = false;  // by the policy, as opposed to the network
  std::string reason;
};

struct SecretLease {
  RequestId id = 0;
  Secret value;          // or empty, and then:
  bool refused = false;  // by the policy (max_uses, expires), as opposed to a missing value
  std::string reason;
  // How long the front may use the value for further requests under this rule. 0 for a rule with
  // max_uses. Never past `expires`, and under a second unless a rotation sends SecretsChanged.
  std::uint32_t lease_ms = 0;
};

// The front forgets every Verdict and lease, asks again for all that is open, and cuts what is
// now refused. Reply: PolicyApplied.
struct PolicyChanged {};

// The front forgets every lease.
struct SecretsChanged {};

using ToFront = std::variant<Trust, Resolved, Verdict, Connected, SecretLease, PolicyChanged, SecretsChanged>;

}  // namespace space::gateway
