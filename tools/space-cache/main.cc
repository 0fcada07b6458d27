// space-cache: lists, removes and keeps caches. See space-cache(1).
#include <algorithm>

#include "agent_wire/control.h"
#include "cache/catalog.h"
#include "cli/table.h"
#include "cli/tool.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "pipe/step.h"
#include "root/guest_end.h"
#include "sandbox/drives.h"
#include "vmm/agent_channel.h"
#include "vmm/run_state.h"

namespace space {
namespace {

std::int64_t used_at(const Cache& cache) { return cache.used_at / 1s; }

Json describe(const Cache& cache) {
  return Json::object({{"v", 1},
                       {"key", cache.key},
                       {"size", cache.stored_bytes},
                       {"capacity", cache.capacity_bytes},
                       {"kept", format_time(cache.kept_at)},
                       {"used", format_time(used_at(cache))}});
}

void print_caches(const std::vector<Cache>& caches) {
  const auto ago = [](std::int64_t time) {
    return format_duration(std::chrono::seconds(std::max<std::int64_t>(0, unix_time() - time)));
  };
  std::vector<std::vector<std::string>> rows{{"KEY", "SIZE", "AGE", "UNUSED"}};
  for (const Cache& cache : caches)
    rows.push_back({cache.key, format_size(cache.stored_bytes), ago(cache.kept_at), ago(used_at(cache))});
  print_table(rows);
}

int list(bool as_json, bool keys_only) {
  const Root root = open_root();
  const auto caches =
      exists(root.own_path("caches")) ? list_caches(root, Volume::open(root)) : std::vector<Cache>();
  if (!as_json && !keys_only) {
    print_caches(caches);
    return 0;
  }
  for (const Cache& cache : caches) print_line(keys_only ? cache.key : describe(cache).dump());
  return 0;
}

int remove(const std::vector<std::string>& keys) {
  if (keys.empty()) throw Error(Exit::usage, {}, "no cache given", "space cache ls lists them");
  for (const std::string& key : keys) check_cache_key(key, {});
  const Root root = open_root();
  const Volume volume = Volume::open(root);
  int code = 0;
  for (const std::string& key : keys) {
    try {
      remove_cache(root, volume, key);
    } catch (const Error& error) {
      report_error(error);
      code = static_cast<int>(error.code());
    }
  }
  return code;
}

void evict(const Root& root, const Volume& volume, const Record& keeper) {
  for (const Cache& cache : caches_past_the_limit(root, volume)) {
    volume.remove_ref(cache_ref(root, cache.key));
    if (std::ranges::count(keeper.caches, cache.key, &CacheMount::key) != 0)
      warn(cat("cache ", cache.key, " is not kept: its ", format_size(cache.stored_bytes),
               " do not fit in SPACE_CACHE_LIMIT"));
  }
}

void keep(Step& step) {
  const Record& record = step.record();
  if (std::ranges::none_of(record.caches, &CacheMount::keep)) return;
  if (record.state != State::running) throw wrong_state(record, "asked for its caches");
  sync_guest(connect_agent(step.root(), record, kReadinessBudget), 10min);
  if (const auto errors = status_of(step.sandbox().path(kDiskErrorsFile)); errors && errors->st_size > 0)
    throw Error(Exit::failed, {}, "its caches are not kept, since it has met I/O errors");

  const Root root = step.root().of_tenant(record.tenant);
  const Volume volume = Volume::open(root);
  for (std::size_t slot = 0; slot < record.caches.size(); ++slot) {
    if (!record.caches[slot].keep) continue;
    publish_cache(root, volume, record.caches[slot].key, volume.sandbox_path(record.id), cache_file(slot));
  }
  evict(root, volume, record);
}

int dispatch(int argc, char** argv) {
  CommandLine command_line("Lists and removes the caches that `space run --cache` keeps.",
                           {"space cache ls", "space cache rm pip"});
  bool as_json = false;
  bool keys_only = false;
  std::vector<std::string> keys;
  StepOptions options;
  CommandLine list_verb = command_line.verb("ls", "List them");
  list_verb.flag("--json", as_json, "print a line of JSON for each");
  list_verb.flag("-q,--quiet", keys_only, "print only their keys");
  CommandLine remove_verb = command_line.verb("rm", "Remove them; sandboxes keep their own copies");
  remove_verb.operands("KEY", keys, "as it was given to --cache");
  CommandLine keep_verb =
      command_line.verb("keep", "Replace them with a sandbox's copies, as `space run` does");
  options.add_to(keep_verb);
  command_line.require_verb();
  command_line.parse(argc, argv);

  if (list_verb.given()) return list(as_json, keys_only);
  if (remove_verb.given()) return remove(keys);
  return run_steps(open_root(options), options, keep);
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::dispatch(argc, argv); });
}
