space_unit_test(unit-policy LIBS policy)
