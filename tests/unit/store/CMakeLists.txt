space_unit_test(unit-store LIBS store_bucket)
