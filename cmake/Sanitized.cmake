# The tree of `make sanitized`: the unit tests, the gateway's programs and the fuzz targets under Clang's ASan
# and UBSan. One set of objects serves all three. Included once every other target exists.

add_subdirectory(tests/fuzz)
space_library(sanitizer_runtime DIRECTORY tests/sanitized USES common os)

get_property(targets GLOBAL PROPERTY SPACE_TARGETS)
set(programs ${targets})
list(FILTER programs INCLUDE REGEX "^unit-|^space-(audit|authority|aws-secret|front|gateway|monitor|policy|resolver|secret)$")
foreach(program ${programs})
  target_link_libraries(${program} PRIVATE $<TARGET_OBJECTS:sanitizer_runtime> sanitizer_runtime)
endforeach()
# The front has its own new and delete, which must not be mixed with ASan's.
target_link_options(space-front PRIVATE -fno-sanitize-link-c++-runtime)
# libstdc++ 12's stable_sort calls a function that it deprecates itself.
target_compile_options(parcel PRIVATE -Wno-deprecated-declarations)

list(FILTER targets INCLUDE REGEX "^fuzz-")
add_custom_target(sanitized DEPENDS ${programs} ${targets})
