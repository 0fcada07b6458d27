# Finish or undo interrupted work, and remove what has expired.
exec space-gc "$@"
