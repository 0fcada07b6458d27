# `space template e2b NAME`: the templates that E2B's SDKs expect. Each is Debian, finished in a sandbox.

packages=sudo,python3,python-is-python3,python3-pip,python3-venv,python3-dev,build-essential,nodejs,npm,wget,unzip
(($# == 1)) || set -- -
name=$1 commit=(--user user) memory=512M
case $name in
  base) kind=base ;;
  code-interpreter | code-interpreter-v1)
    kind=interpreter name=code-interpreter-v1 memory=1G
    commit+=(--running)
    packages+=,python3-ipykernel,python3-matplotlib,python3-pandas,python3-requests
    ;;
  volume | e2b-volume) kind=volume name=e2b-volume packages=nfs-kernel-server commit=() ;;
  -h | --help) exec "$self" help template ;;
  *) fail 2 'expected base, code-interpreter-v1 or e2b-volume (see space help template)' ;;
esac

work=e2b-$kind-$RANDOM$RANDOM
trap '"$self" rm -q "$work" &>/dev/null; "$self" template rm "$work" &>/dev/null' EXIT
"$self" template build "$work" --include "$packages" >/dev/null &&
  "$self" create -q --cold --name "$work" --template "$work" --memory "$memory" --timer 1h >/dev/null &&
  "$self" cp "$verbs/../e2b" "$work:/tmp/e2b" &&
  "$self" exec --timeout 20m "$work" -- sh /tmp/e2b/install "$kind" >&2 &&
  "$self" template commit "$work" "$name" "${commit[@]}" --origin "space template e2b $name"
exit
