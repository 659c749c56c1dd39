add_library(example_device INTERFACE)
target_include_directories(example_device INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(example_device INTERFACE Foothill::foothill)

foreach(name IN ITEMS five_operators train_adamw)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE example_device)
  set_target_properties(${name} PROPERTIES CXX_STANDARD 11)
  add_test(NAME example_${name}
           COMMAND ${CMAKE_COMMAND} -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/${name}.expected
                   "-DPROGRAM=${CMAKE_CROSSCOMPILING_EMULATOR};$<TARGET_FILE:${name}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_output.cmake)
  set_tests_properties(example_${name} PROPERTIES LABELS examples)
endforeach()

# Check mode gives file and line where there is debug information.
add_executable(early_read early_read.cpp)
target_link_libraries(early_read PRIVATE example_device)
target_compile_options(early_read PRIVATE -g -O0)
