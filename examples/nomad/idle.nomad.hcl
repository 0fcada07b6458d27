# The idle job on every worker, in place of cron: what nobody has used goes to the store.
#
#   nomad job run idle.nomad.hcl

job "space-idle" {
  type = "sysbatch"

  periodic {
    crons            = ["*/5 * * * *"]
    prohibit_overlap = true
  }

  group "idle" {
    restart {
      attempts = 0
      mode     = "fail"
    }

    task "suspend" {
      driver = "raw_exec"
      config {
        command = "space"
        args    = ["suspend", "--idle"]
      }

      env {
        SPACE_ROOT = "${meta.space_root}"
      }

      resources {
        cpu    = 200
        memory = 1024
      }
    }
  }
}
