#include "machine/run_state.h"

#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "protocol/control.h"
#include "vmm/agent_channel.h"
#include "vmm/vmm.h"

namespace space {

void pause_vm(Sandbox& sandbox) {
  Record& record = sandbox.record();
  if (record.state == State::running) record.state = State::paused;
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
  const Identity identity{.hostname = record.title(),
                          .machine_id = record.machine_id,
                          .ca_pem = record.gateway ? read_file(record.gateway->ca) : ""};
  apply_identity(connect_agent(sandbox.root(), record, deadline), identity, deadline);
  record.vm->trusts_gateway = record.gateway.has_value();
  record.vm->frozen = false;
  record.state = State::running;
  record.reason.clear();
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
