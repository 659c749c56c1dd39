# Debian's PyTorch and NumPy belong to its own Python, whatever else is on the path.
if(CMAKE_CROSSCOMPILING OR FOOTHILL_SANITIZE MATCHES thread)
  return()
endif()

function(foothill_oracle_test name)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES LABELS oracle ENVIRONMENT "FOOTHILL_BUILD=${PROJECT_BINARY_DIR};${ARGN}")
endfunction()

if(FOOTHILL_SANITIZE)
  # Python is not built with the sanitizer, so its library has to come first. Python itself leaks.
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so
                  OUTPUT_VARIABLE sanitizer OUTPUT_STRIP_TRAILING_WHITESPACE)
  foothill_oracle_test(oracle EFFORT=0.2 "LD_PRELOAD=${sanitizer} libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0)
  # It takes as long as all the others, so it starts first.
  set_tests_properties(oracle PROPERTIES TIMEOUT 1500 COST 1000)
else()
  # The kinds' own tests try every SIMD target.
  foothill_oracle_test(oracle)
  foothill_oracle_test(oracle_scalar EFFORT=0.2 FOOTHILL_SIMD=scalar)
endif()
