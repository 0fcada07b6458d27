# Show, replace or question a sandbox's egress policy.
exec space-policy "$@"
