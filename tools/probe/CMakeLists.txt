file(GLOB call_files CONFIGURE_DEPENDS calls/*.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${call_files})
foreach(file IN LISTS call_files)
  file(READ ${file} text)
  string(APPEND calls "${text}")
endforeach()
configure_file(table.cpp.in table.cpp @ONLY)

# The calls and what Foothill makes of them, which the tests use too.
add_library(foothill_probe_calls OBJECT agreement.cpp call.cpp recipes.cpp reference.cpp
                                        ${CMAKE_CURRENT_BINARY_DIR}/table.cpp)
target_link_libraries(foothill_probe_calls PUBLIC foothill_internal)

add_executable(foothill_probe card.cpp channel.cpp compare.cpp libraries.cpp main.cpp probe.cpp profile_file.cpp
                              static_fmt.cpp worker.cpp)
target_compile_definitions(foothill_probe PRIVATE FOOTHILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(foothill_probe PRIVATE foothill_probe_calls foothill_definitions CLI11::CLI11)
# It is copied alone to other machines, so it needs only the C library. It has no run path, which would lead its dlopen
# to Foothill's libraries before the card's.
target_link_options(foothill_probe PRIVATE LINKER:--as-needed)
if(NOT FOOTHILL_SANITIZE)
  target_link_options(foothill_probe PRIVATE -static-libstdc++ -static-libgcc)
endif()
set_target_properties(foothill_probe PROPERTIES OUTPUT_NAME foothill-probe SKIP_BUILD_RPATH ON
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_dependencies(foothill_command foothill_probe)

# Nothing in it is hot.
foreach(target IN ITEMS foothill_probe_calls foothill_probe)
  target_compile_options(${target} PRIVATE -O1)
  foothill_unity(${target})
endforeach()
set_source_files_properties(static_fmt.cpp PROPERTIES COMPILE_OPTIONS "-O0;-U_FORTIFY_SOURCE"
                            SKIP_UNITY_BUILD_INCLUSION ON)
# CLI11 is slow to compile.
set_source_files_properties(main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
