# Show what a sandbox's gateway has allowed and refused.
exec space-audit "$@"
