#include "sandbox/sandbox.h"

#include <unistd.h>

#include <algorithm>

#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "root/guest_end.h"
#include "sandbox/cgroup.h"
#include "sandbox/family.h"

namespace space {
namespace {

Error no_such_sandbox(std::string_view name) { return {Exit::not_found, name, "no such sandbox"}; }

std::string suffix_of(const Root& root) { return root.tenant().empty() ? "" : '.' + root.tenant(); }

bool names_a_tenant(const Root& root, std::string_view name) {
  const std::vector<std::string_view> parts = split(name, '.');
  if (!root.tenant().empty() || parts.size() != 2 ||
      std::ranges::count(list_directory(root.path("tenants")), parts[1]) == 0)
    return false;
  check_name(parts[0]);
  return true;
}

GuestEnd guest_end(const Root& root, std::string_view id) {
  const Fd file = open_if_exists(cat(root.sandbox_dir(id), '/', kGuestEndFile), O_RDONLY);
  char byte = 0;
  return file && read(file.get(), &byte, 1) == 1 ? GuestEnd{byte} : GuestEnd::none;
}

std::string_view cause_of_death(const Root& root, std::string_view id, GuestEnd end) {
  if (end == GuestEnd::halted) return "the guest halted";
  if (end == GuestEnd::powered_off) return "the guest powered off";
  if (end == GuestEnd::rebooted) return "the guest rebooted";
  if (end == GuestEnd::panicked || end == GuestEnd::hangs_after_panic) return "the guest's kernel panicked";
  return Cgroup(root, id, Part::vm).oom_kills() > 0 ? "the VMM ran out of memory" : "the VM died";
}

void reconcile(const Root& root, Record& record) {
  record.read_by_host = root.tenant().empty();
  if (!record.has_vm()) return;
  if (record.vm && record.vm->process.boot != boot_id())
    return apply(record, Event::lose_host, "the host restarted");
  const bool alive = record.vm && record.vm->process.alive();
  const GuestEnd end = guest_end(root, record.id);
  if (!alive || stands_still(end)) apply(record, Event::die, cause_of_death(root, record.id, end));
}

// Empty if the sandbox has gone.
Fd open_lock(const Root& root, std::string_view id) {
  return open_if_exists(root.sandbox_dir(id) + "/lock", O_RDONLY);
}

// Says in the sandbox's directory what it is about to take outside it, for a clean-up that finds no record.
void note_claim(const std::string& path, const std::string& claim) {
  remove_file(path);
  check(symlink(claim.c_str(), path.c_str()), "make the link", path);
}

// Removes the name's link if a create or an rm that was killed has left it. Its sandbox's lock keeps out
// whoever else would remove it.
bool remove_if_stale(const Root& root, const std::string& id, const std::string& name) {
  const Fd lock = open_lock(root, id);
  if (lock && !try_lock(lock)) return false;
  const auto record = lock ? read_record(root, id) : std::nullopt;
  if (record && record->full_name() == name) return false;
  remove_file(root.path("names/" + name));
  return true;
}

}  // namespace

std::string resolve_sandbox(const Root& root, std::string_view name_or_id) {
  if (!names_a_tenant(root, name_or_id)) check_name(name_or_id);
  const auto named = read_link(root.path(cat("names/", name_or_id, suffix_of(root))));
  const bool is_name = named && exists(root.record_path(*named));
  if (!is_id(name_or_id) || !is_visible(root, name_or_id)) {
    if (!is_name) throw no_such_sandbox(name_or_id);
    return *named;
  }
  // The first release let this come about.
  if (is_name) {
    throw Error(Exit::conflict, name_or_id, "is the id of one sandbox and the name of another",
                cat("use the name of the first, or ", *named, " for the second"));
  }
  return std::string(name_or_id);
}

std::string name_in(const Root& root, const Record& record) {
  return root.tenant().empty() ? record.full_name() : record.name;
}

std::string title_of(const Root& root, std::string_view id) {
  const std::string name = read_link(root.sandbox_dir(id) + "/name").value_or(std::string(id));
  return root.tenant().empty() ? name : name.substr(0, name.find('.'));
}

bool is_visible(const Root& root, std::string_view id) {
  if (!exists(root.record_path(id))) return false;
  if (root.tenant().empty()) return true;
  // A create that was killed may have left its name on an entry of a warm pool.
  if (!read_link(root.sandbox_dir(id) + "/name").value_or("").ends_with(suffix_of(root))) return false;
  const auto record = read_record(root, id);
  return record && record->tenant == root.tenant();
}

std::vector<std::string> visible_ids(const Root& root) {
  std::vector<std::string> ids = sandbox_ids(root);
  if (!root.tenant().empty())
    std::erase_if(ids, [&](const std::string& id) { return !is_visible(root, id); });
  return ids;
}

std::vector<std::string> sandbox_ids(const Root& root) {
  std::vector<std::string> ids = list_directory(root.path("sandboxes"));
  std::erase_if(ids, [](const std::string& id) { return !is_id(id); });
  return ids;
}

std::optional<Record> read_record(const Root& root, std::string_view id) {
  const std::string path = root.record_path(id);
  const auto text = read_if_exists(path);
  if (!text) return std::nullopt;
  Record record = Record::from_json(Json::parse(*text, path));
  reconcile(root, record);
  return record;
}

Sandbox::Sandbox(Root root, Fd lock, Record record, std::string saved)
    : root_(std::move(root)), lock_(std::move(lock)), record_(std::move(record)), saved_(std::move(saved)) {}

std::optional<Sandbox> Sandbox::load(const Root& root, std::string_view id, Fd lock) {
  const std::string path = root.record_path(id);
  auto text = lock ? read_if_exists(path) : std::nullopt;
  if (!text) return std::nullopt;
  root.prepare();
  Record record = Record::from_json(Json::parse(*text, path));
  reconcile(root, record);
  return Sandbox(root, std::move(lock), std::move(record), std::move(*text));
}

Sandbox Sandbox::lock_after(const Root& root, std::string_view id,
                            const std::function<void(const Fd&)>& wait) {
  Fd lock = open_lock(root, id);
  if (lock && !space::try_lock(lock)) wait(lock);
  auto sandbox = load(root, id, std::move(lock));
  if (!sandbox) throw no_such_sandbox(id);
  return std::move(*sandbox);
}

Sandbox Sandbox::lock(const Root& root, std::string_view id, IfStopped if_stopped) {
  return lock_after(root, id, [&](const Fd& lock) {
    const Fd activity = open_if_exists(root.activity_path(id), O_RDONLY);
    Wait wait = root.wait_for(title_of(root, id), if_stopped);
    wait.go_on = [&] {
      if (activity) space::try_lock(activity, Lock::shared);
    };
    take_lock(lock, wait);
  });
}

Sandbox Sandbox::lock_unless_busy(const Root& root, std::string_view id) {
  return lock_after(root, id, [&](const Fd& lock) {
    take_lock(lock, {.object = title_of(root, id), .patience = 2s, .quiet = true});
  });
}

std::optional<Sandbox> Sandbox::try_lock(const Root& root, std::string_view id) {
  Fd lock = open_lock(root, id);
  return lock && space::try_lock(lock) ? load(root, id, std::move(lock)) : std::nullopt;
}

Sandbox Sandbox::make(const Root& root, Record record) {
  root.prepare();
  record.id = random_id();
  record.machine_id = to_hex(random_bytes(16));
  record.created_at = unix_time();

  if (record.family.empty()) record.family = record.id;

  // So that gc never takes a directory whose lock is yet to be made for the remains of a sandbox.
  const auto making = TransientLock::take(root.lock_path("make", record.id), root.wait_for(record.id));
  const std::string directory = root.sandbox_dir(record.id);
  check(mkdir(directory.c_str(), 0700), "make the directory", directory);
  Fd lock = lock_file(directory + "/lock", root.wait_for(record.id));

  touch(root.activity_path(record.id));
  note_claim(directory + "/family", record.family);
  join_family(root, record.family, record.id);
  return {root, std::move(lock), std::move(record), ""};
}

void Sandbox::take_name() {
  check_name(record_.name);
  const std::string name = record_.full_name();
  const std::string link = root_.path("names/" + name);
  if (is_id(record_.name) && exists(root_.sandbox_dir(record_.name))) {
    throw Error(Exit::conflict, record_.name, "this is the id of a sandbox", "choose another name");
  }
  const auto lock = TransientLock::take(root_.lock_path("name", name), root_.wait_for(record_.name));
  if (const auto holder = read_link(link)) {
    if (*holder == id()) return;
    if (!remove_if_stale(root_, *holder, name)) {
      throw Error(Exit::conflict, record_.name, "a sandbox of this name exists",
                  cat("space rm ", record_.name));
    }
  }
  if (!record_.tenant.empty()) make_directories(root_.path("tenants/" + record_.tenant));
  note_claim(path("name"), name);
  check(symlink(id().c_str(), link.c_str()), "make the link", link);
}

void Sandbox::take_generated_name(std::string_view prefix) {
  do {
    record_.name = cat(prefix.substr(0, 56), '-', random_id().substr(0, 6));
  } while (exists(root_.path("names/" + record_.full_name())));
  take_name();
}

std::string Sandbox::path(std::string_view file) const { return cat(root_.sandbox_dir(id()), '/', file); }

void Sandbox::save() {
  std::string text = record_.to_json().dump() + '\n';
  if (text == saved_) return;
  // A write that fails may have replaced the file all the same, and going back must then write too.
  const bool may_be_new = std::exchange(saved_, {}).empty();
  replace_file(root_.record_path(id()), text);
  if (may_be_new) {
    for (const char* directory : {"sandboxes", "names"}) sync_path(root_.path(directory));
  }
  saved_ = std::move(text);
}

}  // namespace space
