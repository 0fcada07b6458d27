# Runs one shell script in a sandbox on any worker, and carries it along when that worker is drained.
#
#   nomad job run task.nomad.hcl
#   echo 'make -C /src test' | nomad job dispatch -meta template=cc -meta allow=example.org space-task -
#
# Each worker needs space and nomad in its PATH, SPACE_STORE in its root's configuration, and client.hcl.
# With ACLs on, the job needs task-policy.hcl.

job "space-task" {
  type = "batch"

  parameterized {
    payload       = "optional"
    meta_optional = ["template", "allow", "cpus", "memory", "resume"]
  }

  meta {
    template = "default"
    allow    = "" # destinations, with spaces between them
    cpus     = "1"
    memory   = "512M"
    resume   = "" # a drained task's random token, for the job that takes it up; read-job reveals it
  }

  group "sandbox" {
    # A script that fails is not run again.
    restart {
      attempts = 0
      mode     = "fail"
    }
    reschedule {
      attempts  = 0
      unlimited = false
    }

    task "run" {
      driver = "raw_exec"
      config {
        command = "/bin/bash"
        args    = ["local/run-task", "local/script"]
      }

      # The push has to fit in this, and client.hcl has to allow it.
      kill_signal  = "SIGTERM"
      kill_timeout = "10m"

      # For the task to ask why it is being stopped, and to dispatch its successor.
      identity {
        env = true
      }

      dispatch_payload {
        file = "script"
      }
      template {
        data        = file("run-task")
        destination = "local/run-task"
        # Nothing in it is for Nomad to fill in.
        left_delimiter  = "<<nomad"
        right_delimiter = "nomad>>"
      }

      env {
        SPACE_ROOT = "${meta.space_root}"
      }

      # The VM has cgroups of its own. This only tells the scheduler how many tasks a worker can take.
      resources {
        cpu    = 1000
        memory = 768
      }
    }
  }
}
