space_unit_test(unit-gateway LIBS gateway)
