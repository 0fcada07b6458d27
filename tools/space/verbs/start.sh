# Boot stopped sandboxes, or suspended ones that cannot be woken on this host.
#
# Usage: space start [-q] [--secret VAR@HOST]... NAME...
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
#
# Examples:
#   space start dev

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
pipeline 'space-list --to-be started --state created,running,suspended,stopped,failed "${names[@]}" |
  space-net | space-gateway "${options[@]}" | space-jail --or-boot | space-unwind "${output[@]}"'
