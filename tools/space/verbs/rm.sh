# Remove sandboxes, in any state.
#
# Usage: space rm [-q] NAME...
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
# With the setting SPACE_STORE, a sandbox is deleted from there too.
#
# Examples:
#   space rm dev
#   space-list --label job=42 | space rm -

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
# shellcheck source-path=SCRIPTDIR source=_store.sh
. "$verbs/_store.sh"
through_store forget
pipeline "$first"'space-create down "${output[@]}" "${names[@]}"' "${given[@]}"
