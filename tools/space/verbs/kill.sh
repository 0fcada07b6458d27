# Signal a command in a sandbox.
exec space-kill "$@"
