# The layers below the runtime by themselves: rules, profiles and plans, which run in the reference interpreter.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(planning_tests ${sources})
foothill_unity(planning_tests)
target_include_directories(planning_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(planning_tests PRIVATE foothill_core foothill_internal GTest::gmock GTest::gtest_main)

add_test(NAME planning COMMAND planning_tests --gtest_brief=1)
set_tests_properties(planning PROPERTIES LABELS "operators;threads")
