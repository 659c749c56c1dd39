add_executable(foothill_npu_smi main.cpp)
target_compile_definitions(foothill_npu_smi PRIVATE FOOTHILL_VERSION="${PROJECT_VERSION}")
target_link_libraries(foothill_npu_smi PRIVATE foothill_internal foothill_core)
set_target_properties(foothill_npu_smi PROPERTIES OUTPUT_NAME npu-smi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
                      INSTALL_RPATH "$ORIGIN/../lib64;$ORIGIN/../lib64/foothill")
