# Whether the setting SPACE_STORE may have a value. It starts no process, so a host without a store pays nothing.
# space-store makes the exact decision.
may_have_store() {
  local config=${SPACE_ROOT:-/var/lib/space}/config text=''
  [[ -r $config ]] && IFS= read -r -d '' text <"$config"
  [[ ${SPACE_STORE:-} || $text == *SPACE_STORE* ]]
}

# through_store VERB: with a store, the sandboxes in `names` pass through `space-store VERB` first. Sets `first`,
# which goes before the text of a pipeline that takes "${names[@]}", and whose arguments are "${given[@]}".
through_store() {
  first='' given=("${names[@]}")
  may_have_store && first="space-store $1"' "$@" | ' names=(-)
}
