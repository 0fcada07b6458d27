find_package(nlohmann_json REQUIRED)
space_library(common)
set_source_files_properties(command_line.cc PROPERTIES COMPILE_DEFINITIONS SPACE_VERSION="${PROJECT_VERSION}")
