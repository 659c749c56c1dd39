file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(runtime_tests ${sources})
foothill_unity(runtime_tests)
target_link_libraries(runtime_tests PRIVATE test_support GTest::gmock nlohmann_json::nlohmann_json foothill_core
                                            foothill_internal)
add_test(NAME runtime COMMAND runtime_tests)
set_tests_properties(runtime PROPERTIES LABELS "runtime;threads")
# A wait polls the bytes that a copy or a fill may be writing. That race is meant.
if(FOOTHILL_SANITIZE STREQUAL thread)
  set_tests_properties(runtime PROPERTIES ENVIRONMENT GTEST_FILTER=-PolledValues.*)
endif()

# Fused programs are the longest that kernels are compiled for.
foreach(simd IN ITEMS scalar avx2)
  add_test(NAME fusion_${simd} COMMAND runtime_tests --gtest_filter=Fusion.*)
  set_tests_properties(fusion_${simd} PROPERTIES LABELS runtime ENVIRONMENT FOOTHILL_SIMD=${simd})
endforeach()
