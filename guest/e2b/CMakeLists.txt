# `space template e2b` copies these into its sandbox, and the server runs `step` in others.
foreach(program step install interpreter.py interpreter_kernel.py)
  configure_file(${program} ${PROJECT_BINARY_DIR}/libexec/space/e2b/${program} COPYONLY)
  install(PROGRAMS ${program} DESTINATION libexec/space/e2b)
endforeach()
