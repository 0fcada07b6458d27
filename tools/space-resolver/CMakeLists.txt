space_helper(space-resolver LIBS common PACKAGES libcares)
# Debian 12's c-ares has only the calls that later releases deprecate.
target_compile_definitions(space-resolver PRIVATE CARES_NO_DEPRECATED)
