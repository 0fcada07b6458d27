# List and delete what an object store has.
exec space-store "$@"
