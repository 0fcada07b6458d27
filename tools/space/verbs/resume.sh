# Let paused sandboxes run.
#
# Usage: space resume [-q] NAME...
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
#
# Examples:
#   space resume dev

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
pipeline 'space-snap resume "${output[@]}" "${names[@]}"'
