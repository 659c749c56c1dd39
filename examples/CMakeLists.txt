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
