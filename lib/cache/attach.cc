#include "cache/attach.h"

#include <algorithm>

#include "cache/catalog.h"
#include "common/file.h"
#include "common/report.h"
#include "common/text.h"
#include "os/mkfs.h"
#include "sandbox/drives.h"
#include "snapshot/snapshot.h"

namespace space {
namespace {

// The cache as it is now, which then stays for as long as the sandbox's record names it.
std::optional<Cache> hold_cache(const Sandbox& sandbox, const Volume& volume, const std::string& key) {
  for (std::string gone;;) {
    auto cache = find_cache(sandbox.root().of_tenant(sandbox.record().tenant), volume, key);
    if (!cache || cache->object == gone) return std::nullopt;
    if (cache->capacity_bytes > sandbox.record().machine.cache_bytes) {
      warn(cat("cache ", key, " begins empty: it was made with a SPACE_CACHE_SIZE of ",
               format_size(cache->capacity_bytes)));
      return std::nullopt;
    }
    try {
      hold_object(sandbox, volume, cache->object);
      touch(ref_path(sandbox, cache->object));  // the same file as the cache's own ref
      return cache;
    } catch (const Error& error) {
      if (error.code() != Exit::not_found) throw;
      gone = cache->object;
    }
  }
}

// A reflink takes time for each of a file's extents, and a snapshot does not. So the live subvolume is made
// anew as a snapshot of the cache, and the other drives are reflinked into it.
void rebuild_around(const Sandbox& sandbox, const Volume& volume, const Cache& cache,
                    const std::string& file) {
  const std::string live = volume.sandbox_path(sandbox.id());
  const Staging next = volume.stage(volume.object_path(cache.object));
  const auto path = [&](std::string_view name) { return cat(next.path(), '/', name); };
  check(rename(path(kCacheImageFile).c_str(), path(file).c_str()), "rename", file);
  remove_all_but_drives(next.path());
  for (const std::string& name : list_directory(live)) {
    if (name != file) reflink(cat(live, '/', name), path(name));
  }
  check(renameat2(AT_FDCWD, next.path().c_str(), AT_FDCWD, live.c_str(), RENAME_EXCHANGE), "replace", live);
}

}  // namespace

void attach_caches(Sandbox& sandbox, const Volume& volume) {
  Record& record = sandbox.record();
  if (record.caches.empty()) return;
  const Trace trace("caches");
  std::vector<Cache> found;
  for (CacheMount& mount : record.caches) {
    found.push_back(hold_cache(sandbox, volume, mount.key).value_or(Cache{}));
    mount.source = found.back().object;
  }
  const auto largest =
      static_cast<std::size_t>(std::ranges::max_element(found, {}, &Cache::stored_bytes) - found.begin());
  if (!found[largest].object.empty()) rebuild_around(sandbox, volume, found[largest], cache_file(largest));

  for (std::size_t slot = 0; slot < found.size(); ++slot) {
    const std::string drive = cat(volume.sandbox_path(record.id), '/', cache_file(slot));
    if (found[slot].object.empty()) {
      make_ext4_image(drive, record.machine.cache_bytes, {"-O", "^resize_inode,meta_bg", "-J", "size=32"});
    } else if (slot != largest) {
      reflink(cat(volume.object_path(found[slot].object), '/', kCacheImageFile), drive);
    }
  }
}

}  // namespace space
