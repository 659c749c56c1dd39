file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(operator_tests ${sources})
foothill_unity(operator_tests)
target_link_libraries(operator_tests PRIVATE test_samples test_support ${CMAKE_DL_LIBS})

# FOOTHILL_SIMD is an upper limit, so a target that this CPU lacks falls to the next one.
set(targets scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND targets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND targets neon)
endif()
foreach(target IN LISTS targets)
  add_test(NAME operators_${target} COMMAND operator_tests --gtest_brief=1 --gtest_filter=-Large.*)
  set_tests_properties(operators_${target} PROPERTIES LABELS operators ENVIRONMENT FOOTHILL_SIMD=${target})
endforeach()

add_test(NAME large_tensors COMMAND operator_tests --gtest_brief=1 --gtest_filter=Large.*)
set_tests_properties(large_tensors PROPERTIES LABELS large)
