space_unit_test(unit-formats LIBS machine)
target_compile_definitions(unit-formats PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")
