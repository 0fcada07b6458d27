# Prepare this host: the store, the guest kernel, the VMM and the default template.
exec space-host setup "$@"
