# A back end below the seam, against the reference interpreter. On the CPU each test tries every SIMD target by itself.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(kind_tests ${sources})
foothill_unity(kind_tests)
target_include_directories(kind_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(kind_tests PRIVATE foothill_core foothill_internal GTest::gtest_main)

add_test(NAME task_kinds COMMAND kind_tests --gtest_brief=1)
set_tests_properties(task_kinds PROPERTIES LABELS operators)
