#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "sandbox/transit.h"
#include "space-store/ownership.h"

namespace space {
namespace {

constexpr const char* kClaimFile = "claim.json";

// An entry that names another sandbox is of whoever has taken this one over, or pulled it since.
void remove_own_entry(const Sandbox& sandbox, const std::string& url, const RemoteFlags& flags) {
  try {
    const Remote remote(sandbox.root(), url, flags);
    const Entry entry = remote.ledger().read(sandbox.record().name);
    if (entry.state != Entry::State::removed && entry.sandbox == sandbox.id())
      remove_stored(remote, entry, true);
  } catch (const Error& error) {
    warn(cat(sandbox.record().name, ": ", url, " may still list it: ", error.what()));
  }
}

}  // namespace

void record_claim(const Sandbox& sandbox, const std::string& url) {
  replace_file(sandbox.path(kClaimFile), Json::object({{"v", 1}, {"url", url}}).dump() + '\n');
}

std::optional<std::string> claim_of(const Sandbox& sandbox) {
  const auto text = read_if_exists(sandbox.path(kClaimFile));
  if (!text) return std::nullopt;
  const Json claim = Json::parse(*text, sandbox.path(kClaimFile));
  claim.version(1);
  return claim["url"].string();
}

void release_claim(const Sandbox& sandbox, const RemoteFlags& flags) {
  if (const auto url = claim_of(sandbox)) remove_own_entry(sandbox, *url, flags);
}

void release_entries(const Sandbox& sandbox, const RemoteFlags& flags) {
  try {
    const auto transit = transit_of(sandbox);
    if (transit) remove_own_entry(sandbox, transit->url, flags);
    if (!transit || claim_of(sandbox) != transit->url) release_claim(sandbox, flags);
  } catch (const Error& error) {
    // A damaged note must not make a sandbox impossible to remove.
    warn(cat(sandbox.record().name, ": a store may still list it: ", error.what()));
  }
}

// The entry stays, marked as removed: S3 cannot be relied on to delete on a condition.
void remove_stored(const Remote& remote, Entry entry, bool force) {
  const Ledger& ledger = remote.ledger();
  if (entry.state == Entry::State::removed) throw ledger.absent(entry.name);
  if (entry.state == Entry::State::held && !force && !ledger.is_abandoned_here(entry)) {
    throw ledger.held(entry, "--force deletes its last push all the same");
  }
  const std::vector<std::string> streams = remote.bucket().list(Remote::streams_of(entry.name));
  const std::string name = entry.name;
  // The holder goes on, and by this its next push is told from that of one who was taken over.
  const std::string holder = entry.state == Entry::State::held ? entry.sandbox : "";
  if (ledger.write({.name = name,
                    .sandbox = holder,
                    .given_up = std::move(entry.given_up),
                    .version = entry.version})) {
    return remote.discard_streams(name, streams);
  }
  if (ledger.read(name).state != Entry::State::removed) {
    throw Error(Exit::conflict, name, "another host has pulled or pushed it meanwhile");
  }
}

Json describe(const Remote& remote, const Entry& entry) {
  return Json::object({{"v", 1},
                       {"name", entry.name},
                       {"store", Json::object({{"url", remote.url()},
                                               {"state", name_of(entry.state)},
                                               {"host", entry.by.host},
                                               {"root", entry.by.root},
                                               {"since", format_time(entry.time)},
                                               {"bytes", entry.bytes}})}});
}

}  // namespace space
