# Run a command in a sandbox.
exec space-exec "$@"
