cmake_minimum_required(VERSION 3.22)
project(space VERSION 0.1.0 LANGUAGES CXX)

option(SPACE_TESTS "Build the unit tests" ON)
option(SPACE_SANITIZED "Build for the sanitizers and the fuzzers, not for use" OFF)

include(cmake/Flags.cmake)
include(cmake/Targets.cmake)

space_add_directories(lib)
space_add_directories(tools)
if(SPACE_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  space_add_directories(tests/unit)
endif()
if(SPACE_SANITIZED)
  include(cmake/Sanitized.cmake)
endif()

foreach(section 1 5 7)
  file(GLOB pages CONFIGURE_DEPENDS man/*.${section})
  install(FILES ${pages} DESTINATION share/man/man${section})
endforeach()
