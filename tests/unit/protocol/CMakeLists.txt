space_unit_test(unit-protocol LIBS protocol)
