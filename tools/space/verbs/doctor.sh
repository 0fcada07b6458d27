# Say what this host can do, and how to mend what it cannot.
exec space-host doctor "$@"
