space_unit_test(unit-front USES common http1 policy gateway_wire front)
