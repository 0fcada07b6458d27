# Show a sandbox's console and its VMM's log.
exec space-logs "$@"
