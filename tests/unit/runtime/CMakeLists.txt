space_unit_test(unit-runtime USES common os root sandbox policy agent_wire runtime)
target_compile_definitions(unit-runtime PRIVATE FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/../formats")
