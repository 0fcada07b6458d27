space_unit_test(unit-common LIBS common)
