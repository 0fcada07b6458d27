#include "snapshot/base.h"

#include "common/file.h"
#include "common/text.h"
#include "vmm/vmm.h"

namespace space {

std::string base_ref(const Volume& volume, const Record& record, const Json& platform) {
  const Json blueprint = vmm_named(platform["vmm"].string()).blueprint(platform, record.machine);
  const Json facts =
      Json::object({{"machine", record.machine.to_json()}, {"platform", platform}, {"blueprint", blueprint}});
  return cat(volume.bases_dir(record.template_object()), '/', key_of(facts));
}

void drop_spare_bases(const Volume& volume, const Record& record) {
  constexpr std::size_t kMostSpare = 16;
  const std::string directory = volume.bases_dir(record.template_object());
  std::multimap<time_t, std::string> spare;
  for (const std::string& key : list_directory(directory)) {
    const std::string ref = cat(directory, '/', key);
    const auto status = status_of(ref);
    const auto base = Volume::read_ref(ref);
    // The link count changes with each use, and the time of change with it.
    if (status && base && volume.count_refs(*base) == 1) spare.emplace(status->st_ctime, ref);
  }
  for (; spare.size() > kMostSpare; spare.erase(spare.begin())) volume.remove_ref(spare.begin()->second);
}

std::string key_of(const Json& facts) {
  std::uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const unsigned char byte : facts.dump()) hash = (hash ^ byte) * 0x100000001b3;
  return to_hex({reinterpret_cast<const char*>(&hash), sizeof hash});
}

}  // namespace space
