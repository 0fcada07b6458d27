find_package(Boost 1.74 REQUIRED)

file(GLOB parts CONFIGURE_DEPENDS *.cc)
list(FILTER parts EXCLUDE REGEX "/(main|wiped_heap)\\.cc$")
space_library(front SOURCES ${parts} LIBS gateway policy Boost::headers
              PACKAGES libssl libcrypto libnghttp2 libseccomp zlib)
space_helper(space-front SOURCES main.cc wiped_heap.cc LIBS front)
