# What run-task asks of Nomad. The guest never sees the token.
#
#   nomad acl policy apply -namespace default -job space-task space-task task-policy.hcl

namespace "default" {
  capabilities = ["read-job", "dispatch-job"]
}
