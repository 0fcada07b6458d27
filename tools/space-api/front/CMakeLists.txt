file(GLOB_RECURSE parts CONFIGURE_DEPENDS *.cc)
list(FILTER parts EXCLUDE REGEX "/main\\.cc$")
space_library(api_front SOURCES ${parts} USES common os confinement http1 transport root sandbox policy agent_wire
              api_wire template client)
space_helper(space-api-front SOURCES main.cc USES common os confinement http1 transport root sandbox api_wire
             client cli api_front)
