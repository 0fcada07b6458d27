# Build, import, commit, tag, list and remove templates.
#
# Usage: space template build NAME [--include PACKAGES] [--docker] [--suite NAME] [--refresh]
#        space template build NAME --file DOCKERFILE [OPTION]... [CONTEXT]
#        space template import NAME SOURCE [--plain-http]
#        space template commit SANDBOX NAME
#        space template tag SOURCE NAME...
#        space template e2b base|code-interpreter-v1|e2b-volume
#        space template ls [--json] [-q]
#        space template rm NAME...
#
# SOURCE is a registry reference, a `docker save` archive, an OCI layout, a root tarball, a directory or an
# ext4 image; - reads stdin. `space template VERB --help` lists each verb's options.
#
# Examples:
#   space template build cc --include g++,make
#   space template build app --file Dockerfile --allow example.org
#   space template import py python:3.12-slim
#   space run --template py -- python3 -V

# shellcheck source-path=SCRIPTDIR source=_e2b_template.sh
[[ ${1:-} != e2b ]] || . "$verbs/_e2b_template.sh" "${@:2}"
if [[ ${1:-} == commit ]]; then
  shift
  exec space-commit "$@"
fi
if [[ ${1:-} == build ]]; then
  for word; do
    case $word in
      --file | --file=* | -f*) exec space-build "${@:2}" ;;
      -h | --help)
        space-template build --help | sed '/^Examples:/,$d'
        exec space-build --help
        ;;
    esac
  done
fi
exec space-template "$@"
