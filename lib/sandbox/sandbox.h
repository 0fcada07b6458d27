// Finding, reading, locking and making the records of sandboxes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/error.h"
#include "common/fd.h"
#include "root/root.h"
#include "sandbox/lifecycle.h"
#include "sandbox/record.h"

namespace space {

// The id of the sandbox that has this name or id, among those that the root's view has. The host names a
// tenant's as NAME.TENANT. Throws Exit::not_found, or Exit::usage for a bad name.
std::string resolve_sandbox(const Root& root, std::string_view name_or_id);
// The name that resolves to it in this view.
std::string name_in(const Root& root, const Record& record);
// For messages: its name, or its id. It does not read the record.
std::string title_of(const Root& root, std::string_view id);

// Of every tenant.
std::vector<std::string> sandbox_ids(const Root& root);
// Those that the root's view has.
std::vector<std::string> visible_ids(const Root& root);
bool is_visible(const Root& root, std::string_view id);

// Without the lock. The state is the true one: a record that says `running` of a VM that has ended reads as
// `failed`, or as `stopped` if the host has restarted.
std::optional<Record> read_record(const Root& root, std::string_view id);

// A sandbox's record, under its lock.
class Sandbox {
 public:
  // Waits for the lock, and counts as a client meanwhile, so that the idle job gives way. Throws
  // Exit::not_found, or Busy.
  static Sandbox lock(const Root& root, std::string_view id, IfStopped if_stopped = IfStopped::give_up);
  // For the idle job, which keeps nobody waiting: throws Busy in silence, after a moment.
  static Sandbox lock_unless_busy(const Root& root, std::string_view id);
  // Nothing if it is locked or gone.
  static std::optional<Sandbox> try_lock(const Root& root, std::string_view id);
  // Makes the directory of a new sandbox and gives it an id and a machine id; a family too, if it has none.
  // Nobody sees the sandbox before take_name() and the first save().
  static Sandbox make(const Root& root, Record record);

  // Claims record().name, or a name of the form PREFIX-xxxxxx. Throws Exit::conflict if it is taken.
  void take_name();
  void take_generated_name(std::string_view prefix);

  const Root& root() const { return root_; }
  Record& record() { return record_; }
  const Record& record() const { return record_; }
  const std::string& id() const { return record_.id; }
  std::string path(std::string_view file) const;

  // Durable. It writes only if something has changed.
  void save();

 private:
  Sandbox(Root root, Fd lock, Record record, std::string saved);
  static Sandbox lock_after(const Root& root, std::string_view id,
                            const std::function<void(const Fd&)>& wait);
  static std::optional<Sandbox> load(const Root& root, std::string_view id, Fd lock);

  Root root_;
  Fd lock_;
  Record record_;
  std::string saved_;
};

}  // namespace space
