#include "sandbox/sandbox.h"

#include <sys/file.h>
#include <unistd.h>

#include "common/file.h"
#include "common/random.h"
#include "common/text.h"
#include "sandbox/cgroup.h"
#include "sandbox/family.h"

namespace space {
namespace {

Error no_such_sandbox(std::string_view name) { return {Exit::not_found, name, "no such sandbox"}; }

void reconcile(const Root& root, Record& record) {
  if (record.state != State::running && record.state != State::paused) return;
  if (record.vm && record.vm->process.alive()) return;
  if (record.vm && record.vm->process.boot != boot_id()) {
    record.state = State::stopped;
    record.reason = "the host restarted";
  } else {
    record.state = State::failed;
    record.reason =
        Cgroup(root, record.id, Part::vm).oom_kills() > 0 ? "the VMM ran out of memory" : "the VM died";
  }
}

// Empty if the sandbox has gone, or if `flags` says not to wait and it is locked.
Fd lock_sandbox(const Root& root, std::string_view id, int flags) {
  Fd lock = open_if_exists(root.sandbox_dir(id) + "/lock", O_RDONLY);
  if (!lock || TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX | flags)) == 0) return lock;
  if (errno == EWOULDBLOCK) return {};
  throw Error::from_errno("lock", id);
}

// Says in the sandbox's directory what it is about to take outside it, for a clean-up that finds no record.
void note_claim(const std::string& path, const std::string& claim) {
  remove_file(path);
  check(symlink(claim.c_str(), path.c_str()), "make the link", path);
}

// Whether the name's link was left by a create or an rm that was killed.
bool is_stale(const Root& root, const std::string& id, const std::string& name) {
  if (!exists(root.sandbox_dir(id) + "/lock")) return true;
  const Fd lock = lock_sandbox(root, id, LOCK_NB);
  if (!lock) return false;
  const auto record = read_record(root, id);
  return !record || record->name != name;
}

}  // namespace

std::string resolve_sandbox(const Root& root, std::string_view name_or_id) {
  check_name(name_or_id);
  if (is_id(name_or_id) && exists(root.record_path(name_or_id))) return std::string(name_or_id);
  const auto id = read_link(root.path(cat("names/", name_or_id)));
  if (!id || !exists(root.record_path(*id))) throw no_such_sandbox(name_or_id);
  return *id;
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

Error wrong_state(const Record& record, std::string_view verb) {
  const bool asleep = record.state == State::paused || record.state == State::suspended;
  const std::string remedy =
      record.state == State::running ? "" : cat("space ", asleep ? "wake " : "start ", record.title());
  return {Exit::conflict, record.title(),
          cat("is ", name_of(record.state), record.reason.empty() ? "" : ": " + record.reason,
              ", so it cannot be ", verb),
          remedy};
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

Sandbox Sandbox::lock(const Root& root, std::string_view id) {
  auto sandbox = load(root, id, lock_sandbox(root, id, 0));
  if (!sandbox) throw no_such_sandbox(id);
  return std::move(*sandbox);
}

std::optional<Sandbox> Sandbox::try_lock(const Root& root, std::string_view id) {
  return load(root, id, lock_sandbox(root, id, LOCK_NB));
}

Sandbox Sandbox::make(const Root& root, Record record) {
  root.prepare();
  record.id = random_id();
  record.machine_id = to_hex(random_bytes(16));
  record.created_at = unix_time();

  if (record.family.empty()) record.family = record.id;

  // gc holds this exclusively, so that it never sees a directory whose lock is yet to be taken.
  Fd making = lock_file(root.path("run/make.lock"), Lock::shared);
  const std::string directory = root.sandbox_dir(record.id);
  check(mkdir(directory.c_str(), 0700), "make the directory", directory);
  Fd lock = lock_file(directory + "/lock");
  making.reset();

  touch(root.activity_path(record.id));
  note_claim(directory + "/family", record.family);
  join_family(root, record.family, record.id);
  return {root, std::move(lock), std::move(record), ""};
}

void Sandbox::take_name() {
  check_name(record_.name);
  const std::string link = root_.path("names/" + record_.name);
  const Fd lock = lock_file(root_.path("run/names.lock"));
  if (const auto holder = read_link(link)) {
    if (*holder == id()) return;
    if (!is_stale(root_, *holder, record_.name)) {
      throw Error(Exit::conflict, record_.name, "a sandbox of this name exists",
                  cat("space rm ", record_.name));
    }
    remove_file(link);
  }
  note_claim(path("name"), record_.name);
  check(symlink(id().c_str(), link.c_str()), "make the link", link);
}

void Sandbox::take_generated_name(std::string_view prefix) {
  do {
    record_.name = cat(prefix.substr(0, 56), '-', random_id().substr(0, 6));
  } while (exists(root_.path("names/" + record_.name)));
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
