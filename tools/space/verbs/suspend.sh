# Save sandboxes to disk, with their processes, and free their memory.
#
# Usage: space suspend [-q] NAME...
#        space suspend --idle [DURATION]
#
# `-` in place of a name reads descriptors. -q prints names in place of descriptors.
# --idle is for cron: it suspends what has been unused for DURATION, or for its own limit, and removes what is
# past its --ttl. It prints nothing unless it is on a terminal or something fails.
#
# Examples:
#   space suspend dev
#   space suspend --idle 30m

if [[ ${1:-} == --idle || ${1:-} == --idle=* ]]; then
  [[ $1 == *=* ]] && set -- --idle "${1#*=}" "${@:2}"
  (($# <= 2)) || fail 2 '--idle takes at most a duration (see space help suspend)'
  [[ -t 1 ]] || exec >/dev/null
  pipeline 'space-list --expired | space-create down --expired -q'
  expired=$?
  pipeline 'space-list --state running,paused | space-snap suspend "$@" |
    space-jail down | space-gateway down | space-net down -q' "$@" && exit "$expired"
  exit
fi

# shellcheck source-path=SCRIPTDIR source=_named.sh
. "$verbs/_named.sh"
pipeline 'space-snap suspend "${names[@]}" | space-jail down | space-gateway down | space-net down "${output[@]}"'
