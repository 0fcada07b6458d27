# What `create` and `run` share: each option goes to the tool that it is for.

create=()

# Takes one option off the front of `rest` into the named array, with its value.
take_value() {
  local -n into=$1
  if [[ ${rest[0]} == --*=* ]]; then
    into+=("${rest[0]%%=*}" "${rest[0]#*=}")
  elif [[ ${rest[0]} == -[!-]?* ]]; then
    into+=("${rest[0]:0:2}" "${rest[0]:2}")
  else
    ((${#rest[@]} > 1)) || fail "$usage_code" "${rest[0]} needs a value (see space help $verb)"
    into+=("${rest[@]:0:2}")
    rest=("${rest[@]:1}")
  fi
  rest=("${rest[@]:1}")
}

take_flag() {
  local -n flags=$1
  flags+=("${rest[0]}")
  rest=("${rest[@]:1}")
}

take_create_option() {
  case ${rest[0]%%=*} in
    --spec | --name | --template | --cpus | --memory | --disk | --drive-iops | --drive-rate | --net-rate | --label | \
      --cache | --idle | --ttl | --idle-ttl | --timer | --on-timer | --owner | --keep-for | \
      --request-id) take_value create ;;
    --env | -e* | --env-file | --publish | -p* | --workdir | -w* | --user | -u*) take_value create ;;
    --policy | --allow | --private | --host-port | --link | --secret | --uplink | --resolv-conf) take_value gateway ;;
    --allow-all) take_flag gateway ;;
    --cold | --no-pool | --needs-command | --image-drive) take_flag create ;;
    -P | --publish-all) fail "$usage_code" "${rest[0]} is not supported (name each port with -p)" ;;
    -h | --help) exec "$self" help "$verb" ;;
    -*) fail "$usage_code" "unknown option ${rest[0]@Q} (see space help $verb)" ;;
    *) return 1 ;;
  esac
}

create_sandbox() { bring_up_new 'space-create "${create[@]}"'; }
