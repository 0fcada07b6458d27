# The pipelines that change a sandbox's state. A verb supplies the first step, and flags for the others.

gateway=() jail=() unwind=() output=() owner_option=--owner

# pipeline 'TOOL "$@" | TOOL' [ARGUMENT]...
# The text is always a literal of ours, so no argument is ever evaluated.
pipeline() {
  local text=${1//$'\n'/ } shown
  # While this process lives, gc knows that the pipeline has steps to come.
  local -x SPACE_DRIVER=$$
  shift
  if [[ ${SPACE_TRACE:-} == 1 ]]; then
    eval "printf -v shown ' %q' ${text//|/\'|\'}"
    printf '+%s\n' "${shown//\\|/|}" >&2
  fi
  eval "$text"
}

# bring_up 'FIRST STEP' [ARGUMENT]...
bring_up() {
  pipeline "$1"' | space-net | space-gateway --no-wait "${gateway[@]}" | space-jail "${jail[@]}" |
    space-unwind "${unwind[@]}" "${output[@]}"' "${@:2}"
}

# The same for new sandboxes, which are removed if they do not come up.
bring_up_new() {
  [[ ${SPACE_KEEP_FAILED:-} == 1 ]] || unwind=(--remove)
  bring_up "$@"
}

# take_down ['FIRST STEP' [ARGUMENT]...]
take_down() {
  pipeline "${1:+$1 | }"'space-jail down "${jail[@]}" | space-gateway down | space-net down "${output[@]}"' "${@:2}"
}
