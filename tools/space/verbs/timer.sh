# Set how much longer a sandbox may run.
exec space-timer "$@"
