# With a server, most verbs are one request to it. The others go on as usual, because their tools know the way.
remote=$verbs/../space-remote

is_local_log() { [[ $1 == - || $1 == *[./]* || -f $1 ]]; }

goes_on_here() {
  local word
  for word; do [[ $word == -h || $word == --help ]] && return; done
  case $verb:${1:-} in
    serve:* | token:* | create:* | run:* | template:e2b) return 0 ;;
    exec:* | shell:* | attach:* | ps:* | kill:* | cp:* | sync:* | forward:*) return 0 ;;
    policy:learn) is_local_log "${2:-}" && return ;;
    template:build) for word; do [[ $word == --file || $word == --file=* || $word == -f* ]] && return; done ;;
  esac
  return 1
}
goes_on_here "$@" || exec "$remote" "$verb" "$@"

# What `create` and `run` need of the tools that only root can run.
owner_option=--tether
bring_up_new() { pipeline '"$remote" create "${create[@]}" "${gateway[@]}" "${output[@]}"'; }
space-create() { if [[ $1 == down ]]; then "$remote" rm "${@:2}"; else "$remote" "$@"; fi; }
space-cache() { "$remote" cache "$@"; }
space-audit() { "$remote" audit "$@"; }
