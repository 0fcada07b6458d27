# List the commands that were started in a sandbox.
exec space-ps "$@"
