# These load the libraries into Python, which has no sanitizer.
if(FOOTHILL_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_test(NAME triton COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${PROJECT_BINARY_DIR})
set_tests_properties(triton PROPERTIES LABELS triton)
