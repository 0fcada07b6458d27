# Keep the credentials that gateways add to requests.
exec space-secret "$@"
