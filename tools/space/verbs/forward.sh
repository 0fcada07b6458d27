# Forward ports of the host into a sandbox.
exec space-forward "$@"
