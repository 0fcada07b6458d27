space_unit_test(unit-egress LIBS egress aws)
