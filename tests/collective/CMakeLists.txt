# These load the libraries into Python, which has no sanitizer.
if(FOOTHILL_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_test(NAME collectives COMMAND python3 ${CMAKE_CURRENT_SOURCE_DIR}/test_jobs.py)
add_test(NAME two_machines COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/two_machines.sh ${PROJECT_BINARY_DIR})
set_tests_properties(collectives two_machines PROPERTIES LABELS collectives SKIP_RETURN_CODE 77
                     ENVIRONMENT "LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/lib64;PATH=${PROJECT_BINARY_DIR}/bin:$ENV{PATH}")
