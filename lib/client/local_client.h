#pragma once

#include "client/client.h"
#include "root/root.h"

namespace space {

// How a client has a sandbox woken, such as driver::wake. Without one the client only looks: it neither wakes
// the sandbox nor counts as a use of it.
using Wake = std::function<Exit(const Root& root, const std::string& name_or_id)>;

// The id of the sandbox that a user names. With SPACE_STORE set, an unknown name is woken from there.
std::string find_sandbox(const Root& root, const std::string& name, const Wake& wake);

// The lock by which a client keeps a sandbox from being idle.
Fd hold_activity(const Root& root, const std::string& id, bool is_use);

// A client on the sandbox's own host, as root.
class LocalClient : public Client {
 public:
  // Wakes the sandbox if it is asleep. Throws Exit::conflict if it is stopped or failed.
  LocalClient(Root root, const std::string& id, const Wake& wake);
  ~LocalClient() override;

  const Record& record() const override { return record_; }
  std::chrono::milliseconds patience() const override { return patience_; }
  std::unique_ptr<SandboxWatch> watch() const override;
  Json advice() const override;

  const Fd& activity() const { return activity_; }
  // When it began, as the audit log has times.
  const std::string& since() const { return since_; }

 private:
  Root root_;
  bool only_looks_;
  std::chrono::milliseconds patience_;
  Fd activity_;
  Record record_;
  std::string since_;
};

}  // namespace space
