# Run one command in a new sandbox, and remove the sandbox.
#
# Usage: space run [OPTION]... [-- COMMAND [ARGUMENT]...]
#
# Without a command it runs the image's ENTRYPOINT and CMD. A command that is given runs without either.
#
# It takes the options of `space create`, such as -e, --env-file, -p, -u and -w, and:
#   -d, --detach                print the sandbox's name once the command runs; it stays until `space rm`
#   -i                          pass stdin to the command
#   -t                          give the command a terminal
#   --timeout DURATION          end it after this long, and exit with 124
#   --result FILE               write how it ended there, and what it took, as JSON
#   --copy-in SRC:DST           copy from the host first
#   --copy-out SRC:DST          copy to the host afterwards, even if the command failed
#   --sync-in SRC:DST           first make the guest's DST equal to the host's SRC
#   --sync-out SRC:DST          afterwards make the host's DST equal to the guest's SRC
#   --exclude PATTERN           paths that a sync neither writes nor deletes
#   --with-git                  let --sync-out bring .git too
#   --audit FILE                save the gateway's audit log
#   --on-failure keep|suspend   if the command fails, keep the sandbox for --ttl from then (default: 24h)
#
# It exits with the command's code, or with 125 if the toolkit failed. If the command failed, the last lines
# say what the gateway refused, and how to allow it.
#
# Examples:
#   space run -- uname -r
#   space run --copy-in .:/src -w /src --copy-out /src/report.xml:report.xml -- make test
#   space run -d --name web --template site -p 8080:80 && space attach web

# shellcheck source-path=SCRIPTDIR source=_create.sh
. "$verbs/_create.sh"
# shellcheck source-path=SCRIPTDIR source=_transfers.sh
. "$verbs/_transfers.sh"
# shellcheck source-path=SCRIPTDIR source=_run_options.sh
. "$verbs/_run_options.sh"

# Under sudo, a file that is made here is the user's. One that was there, or that a link leads to, keeps its
# owner: with -C, Bash opens a regular file only by creating it.
empty_output_file() {
  if [[ ${SUDO_UID:-}:${SUDO_GID:-} =~ ^[0-9]+:[0-9]+$ && ! -e $1 ]]; then
    (set -C && { [[ ! -f /dev/fd/3 ]] || chown "+$SUDO_UID:+$SUDO_GID" /dev/fd/3; } 3>"$1") 2>/dev/null
  fi
  : >"$1"
}
[[ -z $audit ]] || empty_output_file "$audit" || exit 125

# Before the command starts, a signal just ends us: the sandbox is tied to this process, and goes with it.
[[ $detach ]] || create+=("$owner_option" $$)
[[ -z $on_failure ]] || create+=(--keep-for 24h)
output=(-q)
name=$(create_sandbox) || exit 125
remove() { pipeline 'space-create down "$name"' >/dev/null; }
[[ -z $detach ]] || trap remove EXIT

transfer_in || { trap - EXIT; remove; exit 125; }

if [[ $detach ]]; then
  pipeline 'space-exec -d "${exec[@]}" "$name" -- "${rest[@]}"' >/dev/null || exit
  trap - EXIT
  exec echo "$name"
fi

# Bash runs a trap only between commands, so the client is in the background, and `wait` is repeated.
client='' signalled=''
for signal in INT TERM HUP; do
  # shellcheck disable=SC2064 # the signal's name is meant to be expanded now
  trap "signalled=$signal interrupted=1; [[ -z \$client ]] || kill -s $signal \$client 2>/dev/null" "$signal"
done
pipeline 'exec space-exec --grace 5s --no-advice "${exec[@]}" "$name" -- "${rest[@]}"' <&0 &
client=$!
[[ -z $signalled ]] || kill -s "$signalled" "$client"
interrupted=1
while ((interrupted)); do
  interrupted=0
  wait "$client"
  status=$?
done
trap - INT TERM HUP

failed=$status
# A cache only saves time, so the job does not fail with it.
if ((!failed)) && [[ -z $signalled && " ${create[*]} " == *' '@(--cache|--spec)' '* ]]; then
  pipeline 'space-cache keep "$name"' >/dev/null
fi
transfer_out || ((status)) || status=125
[[ -z $audit ]] || pipeline 'space-audit "$name"' >"$audit" || ((status)) || status=125
advice=''
((!failed)) || advice=$(pipeline 'space-audit --advice "$name"' 2>/dev/null)

if [[ $on_failure && -z $signalled ]] && ((failed)) &&
  pipeline 'space-create keep --exit-code "$failed" "$name"' >/dev/null; then
  [[ $on_failure == keep ]] || "$self" suspend "$name" >/dev/null
  printf 'space: kept %s%s. To get back in: %s%sspace shell %s\n' "$name" "$kept_for" \
    "${SUDO_USER:+sudo }" "${SPACE_ROOT:+SPACE_ROOT=${SPACE_ROOT@Q} }" "$name" >&2
else
  remove
fi
[[ -z $advice ]] || printf 'space: %s\n' "${advice//$'\n'/$'\n'space: }" >&2
exit "$status"
