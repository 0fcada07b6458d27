# List sandboxes.
#
# Usage: space ls [--json | -q] [--state S] [--label K=V] [--idle [DURATION]] [--all] [NAME]...
#        space ls --follow          print each descriptor, and again whenever its state changes
#
# MEMORY is what the VM does not share, of what the guest has. DISK is what holds data, of the disk's size.
# NOTES has the published ports.
#
# Examples:
#   space ls --state suspended
#   space ls --json --label job=42 | space rm -

exec space-list --table "$@"
