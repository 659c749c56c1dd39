add_executable(probe_tests calls_test.cpp)
target_include_directories(probe_tests PRIVATE ${PROJECT_SOURCE_DIR}/tools)
target_link_libraries(probe_tests PRIVATE foothill_probe_calls foothill_core GTest::gmock GTest::gtest_main)
add_test(NAME probe_calls COMMAND probe_tests --gtest_brief=1)
set_tests_properties(probe_calls PROPERTIES LABELS probe)

# A sanitizer would catch the mock's crashes, and an emulator cannot start the probe's child processes.
if(FOOTHILL_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

add_library(mock_card SHARED mock_card.cpp)
target_include_directories(mock_card PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(mock_card PROPERTIES OUTPUT_NAME opapi LIBRARY_OUTPUT_DIRECTORY mock)
add_custom_command(TARGET mock_card POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink libopapi.so mock/libascendcl.so)

add_test(NAME probe COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(probe PROPERTIES LABELS probe ENVIRONMENT FOOTHILL_BUILD=${PROJECT_BINARY_DIR})
