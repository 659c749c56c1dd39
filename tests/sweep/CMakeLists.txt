add_executable(float_sweep estimate.cpp functions.cpp main.cpp sweep.cpp)
target_link_libraries(float_sweep PRIVATE test_support)
target_compile_options(float_sweep PRIVATE -O3)

add_test(NAME float_sweep_strided COMMAND float_sweep --stride 4099)
set_tests_properties(float_sweep_strided PROPERTIES LABELS sweep)
