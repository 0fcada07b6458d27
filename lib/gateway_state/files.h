// Where a sandbox's gateway keeps what outlasts its processes.
#pragma once

#include <string>
#include <string_view>

#include "common/text.h"
#include "policy/policy.h"
#include "root/root.h"

namespace space {

class GatewayFiles {
 public:
  GatewayFiles(Root root, std::string id, std::string family)
      : root_(std::move(root)), id_(std::move(id)), family_(std::move(family)) {}

  const Root& root() const { return root_; }
  const std::string& id() const { return id_; }
  const std::string& family() const { return family_; }

  // A fork gets a copy of this directory. An export carries the policy and the evidence.
  std::string directory() const { return root_.sandbox_dir(id_) + "/gateway"; }
  std::string policy() const { return directory() + "/policy.json"; }
  std::string evidence() const { return directory() + "/evidence"; }
  std::string local_settings() const { return directory() + "/local.json"; }
  // Which of the family's values for a --secret variable is this sandbox's: {"v":1,"tags":{"VAR":"TAG"}}.
  std::string secret_tags() const { return directory() + "/secret-tags.json"; }

  // What space-create has asked of the first gateway.
  std::string request() const { return root_.sandbox_dir(id_) + "/egress-request.json"; }
  std::string audit_log() const { return root_.sandbox_dir(id_) + "/audit.jsonl"; }
  std::string error_log() const { return root_.sandbox_dir(id_) + "/gateway.log"; }
  std::string control_socket() const { return root_.run_dir(id_) + "/gateway.sock"; }

  // Shared by the family. The key's file holds the certificate too.
  std::string ca_certificate() const { return root_.family_dir(family_) + "/ca.pem"; }
  std::string ca_key() const { return root_.family_dir(family_) + "/ca.key"; }
  bool has_authority() const;
  std::string use_counts() const { return root_.family_dir(family_) + "/uses.json"; }
  Fd lock_family() const {
    return lock_file(root_.family_dir(family_) + "/gateway.lock", root_.wait_for("family " + family_));
  }

  // The file behind CredentialRule::secret: a stored secret's, or on the tmpfs that of a --secret value.
  std::string secret(std::string_view reference) const;
  // Gives a --secret variable a new, absent file, which only this sandbox and its later forks will know.
  void detach_secret(std::string_view variable) const;
  bool has_relatives() const;

  // Makes the configuration and the CA durable, which space-gateway leaves undone when it first writes them.
  void sync() const;

 private:
  Root root_;
  std::string id_;
  std::string family_;
};

// A sandbox that was never given a policy is denied everything.
Policy load_policy(const GatewayFiles& files);

}  // namespace space
