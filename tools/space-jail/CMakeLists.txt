space_tool(space-jail USES common os root btrfs sandbox tenant agent_wire installation template vmm snapshot cache
           provision policy gateway_state cli pipe driver)
space_library(logger DIRECTORY logger SOURCES logger/last_words.cc USES common root)
space_helper(space-logger STATIC SOURCES logger/main.cc USES common os root cli logger)
