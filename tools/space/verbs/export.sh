# Write a sandbox to stdout, for space import on another host.
exec space-store export "$@"
