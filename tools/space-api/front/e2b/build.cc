#include "front/e2b/build.h"

#include <algorithm>
#include <deque>

#include "api_wire/failure.h"
#include "common/text.h"
#include "front/e2b/sandbox.h"

namespace space::api::e2b {
namespace {

constexpr std::size_t kLongestLog = kMiB;
constexpr std::size_t kLongestLine = 4 * kKiB;
constexpr std::ptrdiff_t kMostRunning = 20;
constexpr std::size_t kMostKept = 64;

using Builds = std::deque<std::shared_ptr<Build>>;

// Runs `work` on the caller's builds, under a lock.
void with_builds(const Errand& errand, const std::function<void(Builds&)>& work) {
  static std::mutex mutex;
  static std::map<std::string, Builds> by_tenant;
  const std::string tenant = errand.ask("tenant")["tenant"].string_or("");
  Builds forgotten;  // the end of a depot takes a while, so it comes after the lock's
  const std::scoped_lock lock(mutex);
  Builds& builds = by_tenant[tenant];
  for (std::size_t index = builds.size(); index-- > 0;) {
    if (!builds[index]->is_stale() && (builds.size() <= kMostKept || builds[index]->is_running())) continue;
    forgotten.push_back(builds[index]);
    builds.erase(builds.begin() + static_cast<std::ptrdiff_t>(index));
  }
  work(builds);
}

}  // namespace

std::shared_ptr<Depot> Build::depot() const {
  const std::scoped_lock lock(mutex_);
  return depot_;
}

bool Build::is_stale() const {
  const std::scoped_lock lock(mutex_);
  return stale_at_.passed();
}

bool Build::is_running() const {
  const std::scoped_lock lock(mutex_);
  return state_ == std::string_view("building");
}

void Build::begin() {
  const std::scoped_lock lock(mutex_);
  if (state_ != std::string_view("waiting"))
    throw Error(Exit::conflict, plan_.id, "has been started already");
  state_ = "building";
  stale_at_ = Deadline::never();
}

void Build::keep_line() {
  const bool was_full = logged_ > kLongestLog;
  logged_ += line_.size() + sizeof(lines_.front());
  if (!was_full)
    lines_.emplace_back(unix_time_ms(), logged_ > kLongestLog ? "The rest of the log is left out" : line_);
  line_.clear();
}

void Build::log(std::string_view text) {
  const std::scoped_lock lock(mutex_);
  for (const char c : text) {
    if (c != '\n' && c != '\r') line_ += c;
    if (!line_.empty() && (c == '\n' || c == '\r' || line_.size() == kLongestLine)) keep_line();
  }
}

void Build::end(Json reason) {
  // Whoever learns of the end finds the depot gone.
  std::shared_ptr<Depot> depot;
  std::unique_lock lock(mutex_);
  depot.swap(depot_);
  lock.unlock();
  depot.reset();
  lock.lock();
  state_ = reason.is_null() ? "ready" : "error";
  reason_ = std::move(reason);
  stale_at_ = 1h;
}

Json Build::status(std::size_t first_line, std::size_t most_lines) const {
  const std::scoped_lock lock(mutex_);
  Json entries = Json::array();
  for (std::size_t index = first_line; index < lines_.size() && index - first_line < most_lines; ++index) {
    const auto& [time, text] = lines_[index];
    entries.push(Json::object({{"timestamp", format_time_ms(time)}, {"level", "info"}, {"message", text}}));
  }
  Json status = Json::object({{"status", state_}, {"logEntries", entries}});
  return reason_.is_null() ? status : status.set("reason", reason_);
}

void add_build(const Errand& errand, Plan plan) {
  with_builds(errand, [&](Builds& builds) {
    std::shared_ptr<Depot> depot;
    for (const auto& build : builds) {
      if (!depot && build->plan().name == plan.name) depot = build->depot();
    }
    builds.push_front(
        std::make_shared<Build>(std::move(plan), depot ? depot : std::make_shared<Depot>(errand)));
  });
}

void begin_build(const Errand& errand, Build& build) {
  with_builds(errand, [&](const Builds& builds) {
    if (std::ranges::count_if(builds, &Build::is_running) >= kMostRunning)
      throw too_busy({}, cat("you have the maximum number of concurrent template builds, ", kMostRunning));
    build.begin();
  });
}

std::vector<std::shared_ptr<Build>> builds_named(const Errand& errand, const std::string& name) {
  std::vector<std::shared_ptr<Build>> found;
  with_builds(errand, [&](const Builds& builds) {
    std::ranges::copy_if(builds, std::back_inserter(found),
                         [&](const auto& build) { return build->plan().name == name; });
  });
  return found;
}

}  // namespace space::api::e2b
