# Take a sandbox from an object store.
[[ -t 1 ]] && set -- -q "$@"
exec space-store pull "$@"
