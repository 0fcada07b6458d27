# Copy a file or a directory into a sandbox or out of it.
exec space-cp "$@"
