# Reading the standard headers is half the work of compiling or linting a file, so it is done once. The unit tests
# have other options, and so need a copy of their own.

set(empty ${PROJECT_BINARY_DIR}/empty.cc)
file(CONFIGURE OUTPUT ${empty} CONTENT "")
set(standard <algorithm> <array> <chrono> <deque> <functional> <map> <memory> <optional> <set> <span> <string>
             <variant> <vector>)

add_library(standard_headers OBJECT ${empty})
target_precompile_headers(standard_headers PRIVATE ${standard})

if(SPACE_TESTS)
  add_library(test_headers OBJECT ${empty})
  target_precompile_headers(test_headers PRIVATE ${standard} <gtest/gtest.h>)
  target_link_libraries(test_headers PRIVATE GTest::gtest_main)
  target_compile_options(test_headers PRIVATE ${SPACE_UNIT_TEST_OPTIONS})
endif()

get_property(targets GLOBAL PROPERTY SPACE_TARGETS)
foreach(target ${targets})
  if(target MATCHES "^unit-")
    target_precompile_headers(${target} REUSE_FROM test_headers)
  else()
    target_precompile_headers(${target} REUSE_FROM standard_headers)
  endif()
endforeach()
