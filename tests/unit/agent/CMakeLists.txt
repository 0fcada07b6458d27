space_unit_test(unit-agent LIBS agent)
