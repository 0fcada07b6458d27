# Give a sandbox to an object store, for any host to pull.
[[ -t 1 ]] && set -- -q "$@"
exec space-store push "$@"
