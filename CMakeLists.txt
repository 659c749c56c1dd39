cmake_minimum_required(VERSION 3.25)
project(Foothill VERSION 0.1.0 DESCRIPTION "Runs AscendCL and aclnn programs on CPUs and NVIDIA GPUs" LANGUAGES NONE)

option(FOOTHILL_DEVELOP "Also build the tests, examples and benchmarks, with warnings as errors" OFF)
option(FOOTHILL_FUZZ "Also build the libFuzzer targets, which needs clang and the address sanitizer" OFF)
set(FOOTHILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

# Unoptimised kernels are no use to anybody, so this holds inside another project too.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Flags.cmake)

# The build folder is laid out like an installed prefix.
set(FOOTHILL_LIBRARY_DIR ${PROJECT_BINARY_DIR}/lib64)
set(FOOTHILL_GENERATED_DIR ${PROJECT_BINARY_DIR}/generated)

add_subdirectory(src)
add_subdirectory(tools)
include(cmake/Install.cmake)

if(FOOTHILL_DEVELOP)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
