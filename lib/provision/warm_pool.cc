#include "provision/warm_pool.h"

#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "installation/vmm_choice.h"
#include "snapshot/base.h"
#include "template/reference.h"

namespace space {
namespace {

constexpr int kPoolVersion = 1;

Json describe_shape(const WarmPool& pool) {
  return Json::object({{"template", pool.template_name},
                       {"machine", pool.machine.to_json()},
                       {"limits", pool.limits.to_json()}});
}

// The record is saved once, so the entry is either still the pool's or wholly the caller's.
void take_over(Sandbox& entry, const Record& wanted, const Christen& christen) {
  Record& record = entry.record();
  apply(record, Event::claim);
  record.name = wanted.name;
  record.tenant = wanted.tenant;
  record.request_id = wanted.request_id;
  record.owner = wanted.owner;
  record.pool.clear();
  christen(entry);
  record.template_name = wanted.template_name;
  record.labels = wanted.labels;
  record.command = wanted.command;
  record.ports = wanted.ports;
  record.idle_limit = wanted.idle_limit;
  record.expires_at = wanted.expires_at;
  record.keep_for = wanted.keep_for;
  record.idle_ttl = wanted.idle_ttl;
  record.timer = wanted.timer;
  record.ingress = wanted.ingress;
  record.created_at = unix_time();

  record.vm->boot = "pool";
  touch(entry.root().activity_path(record.id));
  entry.save();
  // space-gateway then configures the running gateway as it would a new one.
  remove_tree(entry.path("gateway"));
}

}  // namespace

WarmPool WarmPool::serving(const Record& record) {
  // By name and not by digest, so that the pool follows a tag that moves.
  const std::string& name = record.template_name;
  WarmPool pool{.template_name = digest_prefix(name) ? record.template_digest : full_tag(name),
                .machine = record.machine,
                .limits = record.limits};
  pool.key = key_of(describe_shape(pool));
  return pool;
}

std::optional<WarmPool> WarmPool::load(const Root& root, const std::string& key) {
  const std::string path = root.path(cat("pools/", key, "/pool.json"));
  const auto text = is_id(key) ? read_if_exists(path) : std::nullopt;
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text, path);
  json.version(kPoolVersion);
  return WarmPool{key, json["template"].string(), Machine::from_json(json["machine"]),
                  Limits::from_json(json["limits"]), json["size"].natural()};
}

void WarmPool::save(const Root& root) const {
  make_directories(directory(root));
  replace_file(directory(root) + "/pool.json",
               describe_shape(*this).set("size", size).set("v", kPoolVersion).dump() + '\n');
}

std::string WarmPool::directory(const Root& root) const { return root.path("pools/" + key); }

std::vector<std::string> WarmPool::entries(const Root& root) const {
  std::vector<std::string> ids = list_directory(directory(root));
  std::erase_if(ids, [](const std::string& name) { return !is_id(name); });
  return ids;
}

bool is_fit(const Root& root, const Record& entry, const Record& wanted) {
  return entry.template_digest == wanted.template_digest && entry.machine == wanted.machine &&
         entry.limits == wanted.limits && (!entry.vm || entry.vm->vmm == choose_vmm(root).vmm);
}

bool is_ready(const Record& entry) {
  return entry.state == State::running && entry.lifecycle.finished && entry.gateway && entry.gateway->alive();
}

std::optional<Sandbox> claim_from_pool(const Root& root, const WarmPool& pool, const Record& wanted,
                                       const Christen& christen) {
  for (const std::string& id : pool.entries(root)) {
    auto entry = Sandbox::try_lock(root, id);
    if (!entry || entry->record().pool != pool.key) continue;
    if (!is_fit(root, entry->record(), wanted) || !is_ready(entry->record())) continue;
    take_over(*entry, wanted, christen);
    remove_file(cat(pool.directory(root), '/', id));
    return entry;
  }
  return std::nullopt;
}

}  // namespace space
