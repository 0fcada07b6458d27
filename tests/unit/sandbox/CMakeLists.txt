space_unit_test(unit-sandbox LIBS vmm)
