#include "vmm/run_state.h"

#include "agent_wire/control.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "vmm/agent_channel.h"
#include "vmm/vmm.h"

namespace space {

namespace {

// A guest that has them mounted already lets them be. A cache that has been damaged since the create must not
// keep a sandbox from its disk.
void mount_caches(const Fd& agent, const Record& record, Deadline deadline) {
  const bool is_new = record.lifecycle.generation == 1 && !record.lifecycle.finished;
  std::map<std::string, std::size_t> outermost_first;
  for (const CacheMount& mount : record.caches) outermost_first.emplace(mount.path, outermost_first.size());
  for (const auto& [path, slot] : outermost_first) {
    try {
      mount_cache(agent, slot, path, deadline);
    } catch (const Error& error) {
      const std::string& key = record.caches[slot].key;
      if (is_new)
        throw Error(error.code(), "cache " + key, error, cat("if it is damaged, space cache rm ", key));
      warn(cat(record.title(), ": goes without cache ", key, ": ", error.what()));
    }
  }
}

}  // namespace

void pause_vm(Sandbox& sandbox, Event why) {
  Record& record = sandbox.record();
  apply(record, why);
  sandbox.save();
  vmm_of(record).pause(sandbox.root(), record, kReadinessBudget);
}

void resume_vm(Sandbox& sandbox, Deadline deadline) {
  Record& record = sandbox.record();
  vmm_of(record).resume(sandbox.root(), record, deadline);
  identify_guest(sandbox, deadline);
  sandbox.save();
}

void identify_guest(Sandbox& sandbox, Deadline deadline) {
  const Trace trace("guest");
  Record& record = sandbox.record();
  const Identity identity{.hostname = record.name.empty() ? record.id : record.name,
                          .machine_id = record.machine_id,
                          .ca_pem = record.gateway ? read_file(record.gateway->ca) : ""};
  const Fd agent = connect_agent(sandbox.root(), record, deadline);
  // A QEMU that is killed leaves the connection open and silent, and `rm` waits for us meanwhile.
  apply_identity(agent, identity, deadline.earlier(kReadinessBudget));
  mount_caches(agent, record, deadline.earlier(kReadinessBudget));
  record.vm->trusts_gateway = record.gateway.has_value();
  record.vm->frozen = false;
  apply(record, Event::identify);
}

void flush_guest(const Sandbox& sandbox, Deadline deadline) {
  const Record& record = sandbox.record();
  if (record.state != State::running) return;
  try {
    sync_guest(connect_agent(sandbox.root(), record, deadline.earlier(10s)), deadline);
  } catch (const Error& error) {
    warn(cat(record.title(), ": its disk may lack recent writes: ", error.what()));
  }
}

}  // namespace space
