# Remove sandboxes, in any state.
#
# Usage: space rm [-q] NAME...
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
#
# Examples:
#   space rm dev
#   space-list --label job=42 | space rm -

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
pipeline 'space-create down "${output[@]}" "${names[@]}"'
