space_unit_test(unit-front LIBS front)
