# Make a sandbox of what space export wrote.
[[ -t 1 ]] && set -- -q "$@"
exec space-store import "$@"
