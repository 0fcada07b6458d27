space_unit_test(unit-api USES common api_wire api_front)
