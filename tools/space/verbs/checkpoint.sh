# Keep a sandbox's memory and disk as they are, under a tag.
#
# Usage: space checkpoint NAME TAG [--force]     take one; --force replaces one of that tag
#        space checkpoint NAME                   list them
#        space checkpoint NAME TAG --delete      delete one
#
# -q prints the name in place of the descriptor.
#
# Examples:
#   space checkpoint dev clean && space exec dev -- ./risky && space rollback dev clean

action=(checkpoint) operands=()
for argument; do
  case $argument in
    -q | --quiet) output=(-q) ;;
    --force) action+=(--force) ;;
    --delete) action[0]=delete ;;
    -?*) fail 2 "unknown option ${argument@Q} (see space help checkpoint)" ;;
    *) operands+=("$argument") ;;
  esac
done
[[ -t 1 ]] && output=(-q)
case ${action[*]}:${#operands[@]} in
  checkpoint:1) pipeline 'space-snap list "$1"' "$1" ;;
  *:2) pipeline 'space-snap "${action[@]}" "${output[@]}" "$2" "$1"' "${operands[@]}" ;;
  *) fail 2 'expected NAME and TAG (see space help checkpoint)' ;;
esac
