# Keep a sandbox's memory and disk as they are, under a tag.
#
# Usage: space checkpoint NAME TAG [--force]     take one; --force replaces one of that tag
#        space checkpoint NAME                   list them
#        space checkpoint NAME TAG --delete      delete one
#
# Examples:
#   space checkpoint dev clean && space exec dev -- ./risky && space rollback dev clean

action=(checkpoint) operands=()
for argument; do
  case $argument in
    --force) action+=(--force) ;;
    --delete) action[0]=delete ;;
    -?*) fail 2 "unknown option ${argument@Q} (see space help checkpoint)" ;;
    *) operands+=("$argument") ;;
  esac
done
[[ -t 1 ]] && action+=(-q)
case $#:${#operands[@]} in
  1:1) pipeline 'space-snap list "$1"' "$1" ;;
  *:2) pipeline 'space-snap "${action[@]}" "$2" "$1"' "${operands[@]}" ;;
  *) fail 2 'expected NAME and TAG (see space help checkpoint)' ;;
esac
