# What a Nomad client needs, beside its own settings, to be a worker. It must run as root.

client {
  enabled = true
  # The default of 30 seconds is too short to push a large sandbox.
  max_kill_timeout = "10m"

  meta {
    space_root = "/var/lib/space"
  }
}

# This makes whoever may submit a job root on the worker, so turn Nomad's ACLs on, and give users
# dispatch-job alone: what they dispatch runs only in a guest.
plugin "raw_exec" {
  config {
    enabled = true
  }
}
