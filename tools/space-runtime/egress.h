// Where a pod may connect, and with which keys.
#pragma once

#include "policy/policy.h"
#include "root/root.h"

namespace space::runtime {

// Who a pod is, as CRI says. Both are empty for any other container.
struct PodName {
  std::string space;  // Kubernetes's namespace
  std::string name;

  static PodName of(const Json& config, const std::string& bundle);
};

// Those that begin with "space/".
StringMap own_annotations(const Json& config);

// The operator's files, in the root's `runtime`.
struct NodePolicy {
  Policy base;    // what every pod has
  Policy widest;  // what annotations may add

  static NodePolicy load(const Root& root, const UserInput& input);
};

// Throws Exit::denied if the annotations ask for too much, or for a secret of another namespace.
Policy policy_for(const StringMap& annotations, const PodName& pod, const NodePolicy& node,
                  const UserInput& input = {});

// A pod's author can choose its name servers, and whoever answers the gateway's lookups decides where an
// allowed name leads. So this throws Exit::denied unless each is the node's too, or every pod may reach it
// anyway.
void check_name_servers(std::string_view resolv_conf, std::string_view nodes_resolv_conf,
                        const NodePolicy& node);

}  // namespace space::runtime
