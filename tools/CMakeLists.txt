add_library(foothill_describe OBJECT describe.cpp describe_cards.cpp pytorch_names.cpp pytorch_decompositions.cpp)
target_link_libraries(foothill_describe PRIVATE foothill_internal)

add_executable(foothill_generate generate/main.cpp generate/reference.cpp)
target_link_libraries(foothill_generate PRIVATE foothill_describe foothill_definitions nlohmann_json::nlohmann_json)

file(GLOB command_sources CONFIGURE_DEPENDS foothill/*.cpp)
add_executable(foothill_command ${command_sources})
target_compile_definitions(foothill_command PRIVATE FOOTHILL_VERSION="${PROJECT_VERSION}")
# Nothing in it is hot, and its libraries of templates are slow to optimise.
target_compile_options(foothill_command PRIVATE -O1)
foothill_unity(foothill_command)
target_link_libraries(foothill_command PRIVATE foothill_describe foothill_internal foothill_core CLI11::CLI11
                                               nlohmann_json::nlohmann_json PkgConfig::FOOTHILL_ELFUTILS)
set_target_properties(foothill_command PROPERTIES OUTPUT_NAME foothill EXPORT_NAME command
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin 
                      INSTALL_RPATH "$ORIGIN/../lib64;$ORIGIN/../lib64/foothill")

add_subdirectory(npu_smi)
add_subdirectory(probe)
