#include "egress/files.h"

#include "common/file.h"
#include "egress/secret_file.h"
#include "policy/syntax.h"

namespace space {

std::string GatewayFiles::secret(std::string_view reference) const {
  if (!reference.starts_with(kPassedSecretPrefix)) return stored_secret_path(root_, reference);
  return cat(root_.family_run_dir(family_), '/', reference.substr(kPassedSecretPrefix.size()), kSecretSuffix);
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
