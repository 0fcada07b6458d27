#include <algorithm>

#include "common/file.h"
#include "common/table.h"
#include "common/text.h"
#include "common/tool.h"
#include "creation/provision.h"
#include "creation/warm_pool.h"
#include "sandbox/step.h"
#include "sandbox/teardown.h"

namespace space {
namespace {

Fd lock_pools(const Root& root) { return lock_file(root.path("run/pools.lock")); }

bool is_sound(const Root& root, const Record& entry) {
  if (entry.state == State::running) return entry.gateway && entry.gateway->alive();
  return is_under_way(root, entry);
}

// Removes the entries that are of no use, or too many. Returns how many remain.
std::uint64_t weed(const Root& root, const WarmPool& pool, const Record& wanted) {
  std::uint64_t kept = 0;
  for (const std::string& id : pool.entries(root)) {
    const auto keeps = [&](const Record& entry) {
      return kept < pool.size && is_fit(entry, wanted) && is_sound(root, entry);
    };
    if (const auto seen = read_record(root, id); seen && seen->pool == pool.key) {
      if (keeps(*seen)) {
        ++kept;
        continue;
      }
      Sandbox entry = Sandbox::lock(root, id);
      if (entry.record().pool == pool.key) remove_sandbox(entry);
    }
    remove_file(cat(pool.directory(root), '/', id));
  }
  return kept;
}

void fill(const Root& root, const Store& store, const WarmPool& pool, Record wanted) {
  wanted.pool = pool.key;
  for (std::uint64_t count = weed(root, pool, wanted); count < pool.size; ++count) {
    const Record entry = provision(root, store, wanted, {}).record();
    touch(cat(pool.directory(root), '/', entry.id));
    print_descriptor(describe_rising(root, entry), false);
  }
  if (pool.size == 0) remove_tree(pool.directory(root));
}

void resize(const Root& root, const std::string& template_name, const ShapeFlags& shape, std::uint64_t size) {
  const Store store = Store::open(root);
  const Record wanted = shaped_record(root, store, template_name, shape, false);
  WarmPool pool = WarmPool::serving(wanted);
  pool.size = size;
  const Fd lock = lock_pools(root);
  pool.save(root);
  fill(root, store, pool, wanted);
}

void refill(const Root& root, const std::string& key) {
  const Store store = Store::open(root);
  const Fd lock = lock_pools(root);
  auto pool = WarmPool::load(root, key);
  if (!pool) return;
  Record wanted;
  try {
    const ShapeFlags shape{cat(pool->machine.cpus), cat(pool->machine.memory_bytes),
                           cat(pool->machine.disk_bytes)};
    wanted = shaped_record(root, store, pool->template_name, shape, false);
    wanted.limits = pool->limits;
  } catch (const Error& error) {
    // A pool goes with its template, or when the template no longer fits its machine.
    if (error.code() != Exit::not_found && error.code() != Exit::usage) throw;
    pool->size = 0;
  }
  fill(root, store, *pool, wanted);
}

// The pools of a template that has been removed cannot be found by its digest any more.
bool drop_orphaned_pools(const Root& root, const std::string& template_name) {
  bool found = false;
  for (const std::string& key : list_directory(root.path("pools"))) {
    const auto pool = WarmPool::load(root, key);
    if (!pool || (pool->template_name != template_name && pool->template_name != template_name + ":latest"))
      continue;
    refill(root, key);
    found = true;
  }
  return found;
}

void print_pools(const Root& root) {
  std::vector<std::vector<std::string>> rows{{"TEMPLATE", "CPUS", "MEMORY", "DISK", "READY"}};
  for (const std::string& key : list_directory(root.path("pools"))) {
    const auto pool = WarmPool::load(root, key);
    if (!pool) continue;
    const auto ready = std::ranges::count_if(pool->entries(root), [&](const std::string& id) {
      const auto entry = read_record(root, id);
      return entry && entry->pool == key && entry->state == State::running && is_sound(root, *entry);
    });
    rows.push_back({pool->template_name, cat(pool->machine.cpus), format_size(pool->machine.memory_bytes),
                    format_size(pool->machine.disk_bytes), cat(ready, '/', pool->size)});
  }
  print_table(rows);
}

int dispatch(int argc, char** argv) {
  CommandLine command_line(
      "Sets the size of a warm pool, and records the entries that it lacks.",
      {"space-pool default 4 --memory 1G | space-net | space-gateway | space-jail", "space-pool"});
  std::optional<std::string> template_name, size, refill_key;
  ShapeFlags shape;
  command_line.operand("TEMPLATE", template_name,
                       "name, name:tag or digest; with none, the pools are listed");
  command_line.operand("N", size, "how many VMs to keep ready; 0 removes the pool");
  shape.add_to(command_line);
  command_line.optional_value("--refill", "KEY", refill_key,
                              "bring that pool, or every pool, back to its size");
  command_line.parse(argc, argv);
  if (template_name && !size) throw Error(Exit::usage, {}, "N is required", "see space-pool --help");

  const Root root = Root::open();
  if (template_name) {
    const std::uint64_t count = parse_count(*size, "N", 0, 1024);
    try {
      resize(root, *template_name, shape, count);
    } catch (const Error& error) {
      if (error.code() != Exit::not_found || count > 0 || !drop_orphaned_pools(root, *template_name)) throw;
    }
  } else if (refill_key) {
    for (const std::string& key : list_directory(root.path("pools"))) {
      if (refill_key->empty() || key == *refill_key) refill(root, key);
    }
  } else {
    print_pools(root);
  }
  return 0;
}

}  // namespace
}  // namespace space

int main(int argc, char** argv) {
  return space::run_tool([&] { return space::dispatch(argc, argv); }, {.in_pipeline = true});
}
