space_unit_test(unit-host LIBS common digest template
                SOURCES host_test.cc ${PROJECT_SOURCE_DIR}/tools/space-host/kernel_version.cc)
