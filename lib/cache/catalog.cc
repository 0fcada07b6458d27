#include "cache/catalog.h"

#include <algorithm>

#include "common/error.h"
#include "common/file.h"
#include "common/json.h"
#include "common/random.h"
#include "common/text.h"
#include "sandbox/record.h"

namespace space {
namespace {

constexpr int kCacheVersion = 1;
constexpr const char* kDescriptionFile = "cache.json";

}  // namespace

std::uint64_t cache_drive_bytes(const Root& root) {
  constexpr const char* kSetting = "SPACE_CACHE_SIZE";
  const std::uint64_t bytes = parse_size(root.setting(kSetting).value_or("16G"), kSetting);
  if (bytes < 128 * kMiB || bytes > kLargestSize)
    throw Error(Exit::usage, kSetting, cat("is not from 128M to ", format_size(kLargestSize)));
  return bytes / kMiB * kMiB;
}

std::string cache_ref(const Root& root, const std::string& key) { return root.own_path("caches/" + key); }

std::optional<Cache> find_cache(const Root& root, const Volume& volume, const std::string& key) {
  const std::string ref = cache_ref(root, key);
  // If its files are gone and its ref has moved, another job has replaced it meanwhile.
  for (std::optional<std::string> tried, object; (object = Volume::read_ref(ref)) && object != tried;
       tried = object) {
    const std::string directory = volume.object_path(*object);
    const std::string path = cat(directory, '/', kDescriptionFile);
    const auto text = read_if_exists(path);
    const auto image = status_of(cat(directory, '/', kCacheImageFile));
    const auto used = status_of(ref);
    if (!text || !image || !used) continue;
    const Json json = Json::parse(*text, path);
    json.version(kCacheVersion);
    return Cache{.key = key,
                 .object = *object,
                 .stored_bytes = static_cast<std::uint64_t>(image->st_blocks) * S_BLKSIZE,
                 .capacity_bytes = static_cast<std::uint64_t>(image->st_size),
                 .kept_at = json["kept_at"].integer(),
                 .used_at = std::chrono::seconds(used->st_mtim.tv_sec) +
                            std::chrono::nanoseconds(used->st_mtim.tv_nsec)};
  }
  return std::nullopt;
}

std::vector<Cache> list_caches(const Root& root, const Volume& volume) {
  std::vector<Cache> caches;
  for (const std::string& key : list_directory(root.own_path("caches"))) {
    if (auto cache = find_cache(root, volume, key)) caches.push_back(*std::move(cache));
  }
  return caches;
}

// A snapshot of the whole subvolume takes the same time for any size of file, which a reflink does not.
void publish_cache(const Root& root, const Volume& volume, const std::string& key,
                   const std::string& live_dir, const std::string& file) {
  const Staging staging = volume.stage(live_dir);
  const auto path = [&](std::string_view name) { return cat(staging.path(), '/', name); };
  for (const std::string& name : list_directory(staging.path())) {
    if (name != file) remove_file(path(name));
  }
  check(rename(path(file).c_str(), path(kCacheImageFile).c_str()), "rename", file);
  replace_file(path(kDescriptionFile),
               Json::object({{"v", kCacheVersion}, {"kept_at", unix_time()}}).dump() + '\n',
               Durability::crash);
  volume.publish(staging.path(), "cache-" + random_id(), cache_ref(root, key));
}

void remove_cache(const Root& root, const Volume& volume, const std::string& key) {
  const std::string ref = cache_ref(root, key);
  if (!exists(ref)) throw Error(Exit::not_found, key, "no such cache", "space cache ls lists them");
  volume.remove_ref(ref);
}

std::vector<Cache> caches_past_the_limit(const Root& root, const Volume& volume) {
  constexpr const char* kSetting = "SPACE_CACHE_LIMIT";
  std::uint64_t room = parse_size(root.setting(kSetting).value_or("32G"), kSetting);
  std::vector<Cache> caches = list_caches(root, volume);
  std::ranges::sort(caches, std::ranges::greater(), &Cache::used_at);
  std::vector<Cache> past;
  for (Cache& cache : caches) {
    if (cache.stored_bytes <= room) {
      room -= cache.stored_bytes;
    } else {
      past.push_back(std::move(cache));
    }
  }
  return past;
}

}  // namespace space
