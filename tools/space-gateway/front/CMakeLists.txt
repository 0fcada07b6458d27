file(GLOB_RECURSE parts CONFIGURE_DEPENDS *.cc)
list(FILTER parts EXCLUDE REGEX "/(main|wiped_heap)\\.cc$")
space_library(front SOURCES ${parts} USES common http1 confinement policy gateway_wire LIBS Boost::headers
              PACKAGES libssl libcrypto libnghttp2)
space_helper(space-front SOURCES main.cc io/wiped_heap.cc USES common http1 policy gateway_wire cli front)
