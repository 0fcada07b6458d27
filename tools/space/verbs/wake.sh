# Bring suspended or paused sandboxes back, with their processes.
#
# Usage: space wake [-q] [--secret VAR@HOST]... NAME...
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
#
# Examples:
#   space wake dev

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
pipeline 'space-list --to-be woken --state running,paused,suspended "${names[@]}" |
  space-net | space-gateway "${options[@]}" | space-jail | space-unwind "${output[@]}"'
