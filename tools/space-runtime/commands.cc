#include "space-runtime/commands.h"

#include <sched.h>

#include "common/file.h"
#include "common/text.h"
#include "space-runtime/mounts.h"
#include "space-runtime/process_plan.h"
#include "space-runtime/seccomp_filter.h"

namespace space::runtime {
namespace {

Command contained(const Container& container, const Json& process, const std::map<std::uint64_t, int>& joins,
                  const SeccompFilter& filter) {
  auto [command, plan] = ProcessPlan::of(process);
  Json list = Json::array();
  for (const auto& [pid, namespaces] : joins)
    list.push(Json::object({{"pid", pid}, {"namespaces", namespaces}}));
  plan.set("bundle", GuestPaths(container.id).memory).set("joins", list).set("filter_flags", filter.flags);
  command.containment = {.plan = plan.dump(), .filter = filter.code, .within = container.process};
  command.note = container.id;
  return command;
}

}  // namespace

Command first_process(const Container& container, const Json& config,
                      const std::map<std::uint64_t, int>& joins) {
  const SeccompFilter filter = SeccompFilter::of(config["linux"]["seccomp"]);
  replace_file(container.directory + "/filter", static_cast<char>(filter.flags) + filter.code,
               Durability::crash);
  return contained(container, config["process"], joins, filter);
}

Command further_process(const Container& container, const Json& process) {
  constexpr int kAll = CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
  const std::string filter = read_file(container.directory + "/filter");
  return contained(container, process, {{container.guest_pid, kAll}},
                   {filter.substr(1), static_cast<unsigned>(filter.at(0))});
}

}  // namespace space::runtime
