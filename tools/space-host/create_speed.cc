#include "space-host/create_speed.h"

#include <algorithm>

#include "common/text.h"
#include "space-host/kernel_version.h"

namespace space {
namespace {

struct Hierarchy {
  bool mounted = false;
  bool unified = false;
  bool favors_moves = false;
};

// A later mount hides an earlier one. On v1 the hierarchy of `memory` stands for all.
Hierarchy hierarchy_in(std::string_view mounts) {
  Hierarchy found;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < 4) continue;
    const bool unified = fields[1] == "/sys/fs/cgroup" && fields[2] == "cgroup2";
    if (unified || (fields[1] == "/sys/fs/cgroup/memory" && fields[2] == "cgroup"))
      found = {true, unified, std::ranges::count(split(fields[3], ','), "favordynmods") != 0};
  }
  return found;
}

bool predates_option(const SpeedFacts& facts) {
  const auto version = parse_kernel_version(facts.release, "");
  return version && version->major < 6;
}

}  // namespace

Finding judge_favordynmods(const SpeedFacts& facts) {
  const std::string name = "favordynmods";
  const Hierarchy hierarchy = hierarchy_in(facts.mounts);
  if (predates_option(facts)) return {name, Health::ok, "not needed before Linux 6.0"};
  if (!hierarchy.mounted) return {name, Health::unknown, "no cgroups are mounted"};
  if (hierarchy.favors_moves) return {name, Health::ok, "on"};
  if (hierarchy.unified) {
    return {name, Health::warning, "off: the kernel waits each time a process moves to a cgroup",
            "mount -o remount,favordynmods /sys/fs/cgroup"};
  }
  if (!facts.uses_kvm || facts.nx_huge_pages == "never")
    return {name, Health::ok, "off, but not needed here on cgroup v1"};
  return {name, Health::warning, "off: a create waits on the kernel while KVM makes the VM",
          "boot with cgroup_favordynmods=true"};
}

Finding judge_nx_huge_pages(const SpeedFacts& facts) {
  const std::string name = "nx-huge-pages";
  if (!facts.uses_kvm) return {name, Health::ok, "does not matter without KVM"};
  if (facts.nx_huge_pages == "never") return {name, Health::ok, "never"};
  if (predates_option(facts) || hierarchy_in(facts.mounts).favors_moves)
    return {name, Health::ok, "does not matter: cgroups are quick to join"};
  if (facts.nx_huge_pages.empty() || facts.itlb_multihit.empty())
    return {name, Health::unknown, "the kernel does not say"};
  if (facts.itlb_multihit != "Not affected")
    return {name, Health::ok, "must stay as it is: the CPU has the iTLB multihit flaw"};
  return {name, Health::warning, "KVM starts a thread for each VM that this CPU does not need, which is slow",
          "boot with kvm.nx_huge_pages=never"};
}

}  // namespace space
