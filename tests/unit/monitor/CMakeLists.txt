space_unit_test(unit-monitor LIBS egress)
add_dependencies(unit-monitor space-monitor)
