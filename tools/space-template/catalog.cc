#include "space-template/catalog.h"

#include "cli/table.h"
#include "common/file.h"
#include "common/text.h"
#include "template/reference.h"
#include "tenant/share.h"

namespace space {
namespace {

std::uint64_t stored_bytes(const Volume& volume, const Template& entry) {
  return share_of_files(volume.object_path(entry.object)).disk_bytes;
}

std::string origin_of(const Template& entry) {
  if (!entry.provenance.origin.empty()) return entry.provenance.origin;
  return entry.live ? "a running sandbox" : "a sandbox";
}

}  // namespace

Json to_json(const Volume& volume, const Template& entry) {
  Json json = Json::object({{"v", 1},
                            {"name", full_tag(entry.name)},
                            {"digest", entry.digest},
                            {"size", stored_bytes(volume, entry)},
                            {"created", format_time(entry.created_at)},
                            {"origin", origin_of(entry)},
                            {"live", entry.live.has_value()},
                            {"command", entry.command.to_json()}});
  if (entry.live) json.set("machine", entry.live->to_json());
  return entry.provenance.sandbox.empty() ? json : json.set("sandbox", entry.provenance.sandbox);
}

void print_templates(const Volume& volume, const std::vector<Template>& templates) {
  std::vector<std::vector<std::string>> rows = {{"NAME", "DIGEST", "SIZE", "AGE", "FROM"}};
  for (const Template& entry : templates) {
    const std::chrono::seconds age(std::max<std::int64_t>(0, unix_time() - entry.created_at));
    rows.push_back({entry.name, entry.digest.substr(0, 19), format_size(stored_bytes(volume, entry)),
                    format_duration(age), origin_of(entry)});
  }
  print_table(rows);
}

Template tag_template(const Root& root, const Volume& volume, const std::string& source,
                      const std::vector<std::string>& names) {
  const auto found = find_template(root, volume, source);
  if (!found) throw no_such_template(source);
  for (const std::string& name : names) full_tag(name);
  // A tenant that names one of the host's templates keeps it on the volume.
  const bool is_own = !digest_prefix(source) && exists(tag_path(root, source));
  const auto turn = admit(root, is_own ? Share() : share_of_files(volume.object_path(found->object)));
  for (const std::string& name : names) volume.set_ref(tag_path(root, name), found->object);
  return *found;
}

void remove_template(const Root& root, const Volume& volume, const std::string& reference) {
  const auto found = find_template(root, volume, reference);
  if (!found) throw no_such_template(reference);
  std::vector<std::string> refs;
  if (digest_prefix(reference)) {
    for (const Template& entry : tagged_templates(root, volume)) {
      if (entry.object == found->object) refs.push_back(tag_path(root, entry.name));
    }
  } else {
    refs.push_back(tag_path(root, reference));
  }
  std::erase_if(refs, [](const std::string& ref) { return !exists(ref); });  // the host's, to a tenant
  if (refs.empty() && !root.tenant().empty())
    throw Error(Exit::denied, reference, "is the host's template, which only an admin can remove");
  for (const std::string& ref : refs) volume.remove_ref(ref);
}

}  // namespace space
