// A sandbox as E2B's control plane shows it.
#pragma once

#include "front/guest.h"
#include "front/verb_run.h"

namespace space::api::e2b {

// The first SDKs add this to a sandbox's id, after a hyphen.
constexpr std::string_view kClientId = "space";
std::string without_client(std::string_view id);

// Labels that are ours, and not metadata. A sandbox with a role does a job of this server's, and is not
// shown.
constexpr std::string_view kOwnLabels = "e2b/";
constexpr const char* kRoleLabel = "e2b/role";
constexpr const char* kMountsLabel = "e2b/mounts";
std::string label_for(std::string_view metadata_key);

class Sandbox {
 public:
  explicit Sandbox(Json descriptor) : descriptor_(std::move(descriptor)) {}
  // The second is whether an earlier request with the same id has made it.
  static std::pair<Sandbox, bool> create(const Errand& errand, const Json& arguments);
  // Throws Exit::not_found.
  static Sandbox find(const Errand& errand, const std::string& id);

  const Json& descriptor() const { return descriptor_; }
  std::string id() const { return descriptor_["id"].string(); }
  std::string template_id() const;
  // Time that has run out counts at once, although the timer's action may take a while.
  bool is_running() const;
  bool is_shown() const;
  std::int64_t started_ms() const;
  // [{name, path}]
  Json volume_mounts() const;

  Json summary() const;
  // With the tokens that an SDK needs.
  Json with_access(const Call& call) const;

 private:
  bool has_run_out() const;

  Json descriptor_;
};

// For a job of this server's. Returns its id.
std::string create_helper(const Errand& errand, const char* role, Json spec);
// If that fails, the sandbox still has its timer.
void remove_quietly(const Errand& errand, const std::string& id) noexcept;

// The pass that opens the sandbox, for a manager.
std::string pass_for(const Errand& errand, const std::string& id);
ServedClient managed_client(const Errand& errand, const std::string& id);
Sandbox set_timer(const Errand& errand, const std::string& id, std::chrono::seconds left,
                  bool only_extends = false);
Json naming(const std::string& id);  // {"names": [id]}

// What E2B tells each process.
StringMap variables_about(const Record& record);
std::string format_time_ms(std::int64_t time);

}  // namespace space::api::e2b
