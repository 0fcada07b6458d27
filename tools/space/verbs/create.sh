# Make a sandbox and start it.
#
# Usage: space create [OPTION]...
#
#   --spec FILE               any of these options as one JSON object; - is stdin (see space-spec(5))
#   --name NAME               a DNS label (default: a random one)
#   --template T              name, name:tag or digest (default: default)
#   --cpus N                  (default: 1)
#   --memory SIZE             (default: 512M)
#   --disk SIZE               sparse (default: 8G)
#   --cold                    boot, rather than resume the template's base snapshot
#   --no-pool                 do not take a VM from a warm pool
#   --cache KEY:/path[:ro]    mount its own copy of a cache; `space run` keeps that on success, unless :ro
#   --label K=V               a label to find it by
#   -e, --env K[=V]           a variable for every command; K alone takes your own value
#   --env-file FILE           variables, one on each line, as for Docker
#   -w, --workdir DIR         the directory of every command
#   -u, --user USER           the user of every command
#   -p, --publish HOST:GUEST  this port of the host's loopback leads to that port of the guest;
#                             also ADDRESS:HOST:GUEST, ranges, and GUEST alone for any free port
#   --policy FILE             where it may connect (default: nowhere)
#   --allow DEST              add a destination, or a preset such as @pypi, @npm, @debian or @github
#   --allow-all               allow every public destination
#   --private CIDR            let allowed names resolve into this private range
#   --host-port PORT          show the guest this loopback port of the host
#   --link PORT:NAME:PORT     show the guest a port of another sandbox, as host.space.internal:PORT
#   --secret VAR@HOST[/PATH]  let it use, but not read, your $VAR in requests to HOST; also
#                             PUT,DELETE:VAR@HOST, VAR@HOST/bot{} and 'VAR@HOST?key={}'
#   --idle DURATION           unused time before `space suspend --idle` takes it (default: 6h)
#   --ttl DURATION            time before `space suspend --idle` or `space gc` removes it
#   --idle-ttl DURATION       unused time before those remove it
#   --timer DURATION          how long it may run at a stretch, to the second (see space help timer)
#   --on-timer ACTION         what happens then: remove (the default), suspend or stop
#   --owner PID               remove it when this process ends
#   --drive-iops N, --drive-rate SIZE, --net-rate SIZE     limits a second (default: 10000, 100M, none)
#   -q                        print the name in place of the descriptor
#
# Examples:
#   space create --name dev --memory 2G --allow example.org
#   name=$(space create -q --ttl 2h)
#   space ls --json dev | jq .spec | space create --spec - --name twin

# shellcheck source-path=SCRIPTDIR source=_create.sh
. "$verbs/_create.sh"
usage_code=2 rest=("$@")
while ((${#rest[@]})); do
  case ${rest[0]} in
    -q | --quiet) take_flag output ;;
    *) take_create_option || fail 2 "unexpected ${rest[0]@Q} (a name is given as --name NAME)" ;;
  esac
done
create_sandbox
