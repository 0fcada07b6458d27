# Make tokens for the server, and set what each tenant may do.
SPACE_URL='' exec space-token "$@"
