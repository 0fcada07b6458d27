# Serve the HTTP API, and these verbs to other users and machines.
SPACE_URL='' exec space-api "$@"
