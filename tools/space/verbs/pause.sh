# Stop the vCPUs of sandboxes; their memory stays in the host's.
#
# Usage: space pause [-q] NAME...
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
#
# Examples:
#   space pause dev

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
pipeline 'space-snap pause "${output[@]}" "${names[@]}"'
