# The CUDA back end, as far as it can be tested with no GPU. docs/cuda.md says what each test shows.
add_executable(cuda_no_driver_tests no_driver_test.cpp)
target_link_libraries(cuda_no_driver_tests PRIVATE foothill GTest::gmock GTest::gtest_main ${CMAKE_DL_LIBS})
add_test(NAME cuda.no_driver COMMAND cuda_no_driver_tests)
set_tests_properties(cuda.no_driver PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED LABELS cuda)

find_package(CUDAToolkit 12.8 QUIET)
if(NOT TARGET CUDA::nvrtc)
  add_test(NAME cuda COMMAND ${CMAKE_COMMAND} -E echo "Skipped: the CUDA tests need the CUDA toolkit, 12.8 or later")
  set_tests_properties(cuda PROPERTIES SKIP_REGULAR_EXPRESSION Skipped LABELS cuda)
  return()
endif()

# The double has a folder of its own, where only a test's LD_LIBRARY_PATH or RPATH finds it.
set(double_folder ${CMAKE_CURRENT_BINARY_DIR}/double)
add_library(cuda_double SHARED double/blas.cpp double/compiler.cpp double/driver.cpp double/emulator.cpp
                               double/memory.cpp double/streams.cpp)
set_target_properties(cuda_double PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${double_folder})
target_include_directories(cuda_double PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(cuda_double PUBLIC CUDA::toolkit PRIVATE fmt::fmt ${CMAKE_DL_LIBS})
target_compile_definitions(cuda_double PRIVATE HOST_COMPILER="${CMAKE_CXX_COMPILER}"
                           HOST_CUDA_HEADER="${CMAKE_CURRENT_SOURCE_DIR}/double/host_cuda.h")
set(on_the_double LD_LIBRARY_PATH=${double_folder}:${PROJECT_BINARY_DIR}/lib64 FOOTHILL_NVRTC=libcuda.so.1
                  FOOTHILL_CUBLASLT=libcuda.so.1 XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache)

add_library(cuda_test_support STATIC programs.cpp workload.cpp)
target_link_libraries(cuda_test_support PUBLIC test_samples foothill_definitions foothill_engine foothill_cuda GTest::gmock
                                               GTest::gtest_main)

function(cuda_test name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE cuda_test_support)
endfunction()

function(run_as name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "COMMAND;ENVIRONMENT")
  add_test(NAME cuda.${name} COMMAND ${test_COMMAND})
  set_tests_properties(cuda.${name} PROPERTIES LABELS cuda TIMEOUT 600 ENVIRONMENT "${test_ENVIRONMENT}")
endfunction()

cuda_test(cuda_compile_tests abi_test.cpp compile_test.cpp)
target_link_libraries(cuda_compile_tests PRIVATE CUDA::toolkit)
foreach(part IN ITEMS Sm/* Shard/*/0 Shard/*/1)
  string(REGEX REPLACE "[/*]" "" name ${part})
  string(TOLOWER ${name} name)
  run_as(compile.${name} COMMAND cuda_compile_tests --gtest_filter=${part} ENVIRONMENT FOOTHILL_NVRTC=${CUDA_nvrtc_LIBRARY})
endforeach()

cuda_test(cuda_double_tests driver_test.cpp operators_test.cpp)
target_link_libraries(cuda_double_tests PRIVATE cuda_double)
run_as(double COMMAND cuda_double_tests)

cuda_test(cuda_backend_tests backend_test.cpp)
add_dependencies(cuda_backend_tests cuda_double)
run_as(backend COMMAND cuda_backend_tests ENVIRONMENT ${on_the_double})

add_executable(cuda_stream_tests streams_test.cpp)
target_link_libraries(cuda_stream_tests PRIVATE test_support cuda_double GTest::gmock nlohmann_json::nlohmann_json)
run_as(streams COMMAND cuda_stream_tests ENVIRONMENT FOOTHILL_BACKEND=cuda ${on_the_double})

# Each random task takes a kernel, which the double is slow to compile.
set(kinds_on_the_double FOOTHILL_BACKEND=cuda ROUNDS=0.04 ${on_the_double})
run_as(kinds COMMAND kind_tests --gtest_filter=-ScatterOrder.* ENVIRONMENT ${kinds_on_the_double} FOOTHILL_CUBLASLT=off)
run_as(blas COMMAND kind_tests --gtest_filter=Contract.*Dense*:Contract.*Tiny* ENVIRONMENT ${kinds_on_the_double})

if(NOT FOOTHILL_SANITIZE)
  run_as(collectives COMMAND python3 ${PROJECT_SOURCE_DIR}/tests/collective/test_jobs.py -k collectives -k messages
         ENVIRONMENT FOOTHILL_BACKEND=cuda DOUBLE_DEVICES=4 ${on_the_double})
endif()

if(TARGET runtime_tests)
  # Each random program takes dozens of kernels.
  run_as(runtime COMMAND runtime_tests ENVIRONMENT FOOTHILL_BACKEND=cuda PROGRAMS=5 ${on_the_double})
endif()
