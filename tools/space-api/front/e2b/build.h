// A build of a template, from its request until nobody asks about it any more. Only this process knows of it:
// if the server is killed, the build is lost, and the timers of its sandboxes remove those.
#pragma once

#include "front/e2b/depot.h"

namespace space::api::e2b {

struct Plan {
  std::string id;  // a UUID
  std::string name;
  std::vector<std::string> tags;  // each as NAME:TAG
  Json machine;                   // members of a spec
};

class Build {
 public:
  Build(Plan plan, std::shared_ptr<Depot> depot) : plan_(std::move(plan)), depot_(std::move(depot)) {}

  const Plan& plan() const { return plan_; }
  // Null once it has ended. The unfinished builds of one template share it, since an upload names no build.
  std::shared_ptr<Depot> depot() const;
  bool is_stale() const;
  bool is_running() const;

  // Throws Exit::conflict the second time.
  void begin();
  // Text as it comes. It is kept line by line, up to a limit.
  void log(std::string_view text);
  // `reason` is null after a success.
  void end(Json reason);

  Json status(std::size_t first_line, std::size_t most_lines) const;

 private:
  void keep_line();

  const Plan plan_;
  mutable std::mutex mutex_;
  std::shared_ptr<Depot> depot_;
  const char* state_ = "waiting";
  Json reason_;
  Deadline stale_at_ = 1h;
  std::vector<std::pair<std::int64_t, std::string>> lines_;
  std::string line_;
  std::size_t logged_ = 0;
};

// Of each tenant. `errand` is for the depot.
void add_build(const Errand& errand, Plan plan);
// Throws a 429 if too many are running.
void begin_build(const Errand& errand, Build& build);
// Newest first.
std::vector<std::shared_ptr<Build>> builds_named(const Errand& errand, const std::string& name);

}  // namespace space::api::e2b
