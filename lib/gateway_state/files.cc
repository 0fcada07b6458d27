#include "gateway_state/files.h"

#include "common/file.h"
#include "common/json.h"
#include "common/random.h"
#include "gateway_state/secret_file.h"
#include "policy/syntax.h"

namespace space {
namespace {

Json load_tags(const std::string& path) {
  const auto text = read_if_exists(path);
  if (!text) return Json::object();
  const Json document = Json::parse(*text, path);
  document.version(1);
  return document["tags"];
}

}  // namespace

std::string GatewayFiles::secret(std::string_view reference) const {
  if (!reference.starts_with(kPassedSecretPrefix)) return stored_secret_path(root_, reference);
  const std::string_view variable = reference.substr(kPassedSecretPrefix.size());
  const Json tags = load_tags(secret_tags());
  const std::string tag = tags.has(variable) ? '.' + tags[variable].string() : "";
  return cat(root_.family_run_dir(family_), '/', variable, tag, kSecretSuffix);
}

void GatewayFiles::detach_secret(std::string_view variable) const {
  Json tags = load_tags(secret_tags());
  tags.set(variable, random_id());
  make_directories(directory());
  replace_file(secret_tags(), Json::object({{"v", 1}, {"tags", tags}}).dump() + '\n');
}

bool GatewayFiles::has_authority() const {
  // A power loss before the first sync can leave a file empty.
  const auto has_content = [](const std::string& path) {
    const auto status = status_of(path);
    return status && status->st_size > 0;
  };
  return has_content(ca_key()) && has_content(ca_certificate());
}

bool GatewayFiles::has_relatives() const {
  return list_directory(root_.family_dir(family_) + "/members").size() > 1;
}

void GatewayFiles::sync() const {
  for (const std::string& path :
       {policy(), local_settings(), ca_certificate(), ca_key(), directory(), root_.family_dir(family_)}) {
    if (exists(path)) sync_path(path);
  }
}

Policy load_policy(const GatewayFiles& files) {
  const auto text = read_if_exists(files.policy());
  return text ? parse_policy(*text, files.policy()) : Policy{};
}

}  // namespace space
