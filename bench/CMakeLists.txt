set(FOOTHILL_TORCH "" CACHE PATH "Prefix of a libtorch to measure against, with include/ and lib/ in it")

add_executable(foothill_bench data.cpp layouts.cpp lists.cpp main.cpp model.cpp operators.cpp timing.cpp)
target_link_libraries(foothill_bench PRIVATE example_device fmt::fmt)

add_executable(foothill_overheads overheads.cpp)
target_link_libraries(foothill_overheads PRIVATE example_device foothill_core foothill_internal)

add_executable(foothill_bench_kinds kinds.cpp peaks.cpp)
set_source_files_properties(peaks.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
target_link_libraries(foothill_bench_kinds PRIVATE foothill_core foothill_internal)

if(FOOTHILL_TORCH)
  # A library of its own, so that the other headers in that prefix reach no other file.
  add_library(torch_peer STATIC torch_peer.cpp)
  target_include_directories(torch_peer PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_include_directories(torch_peer SYSTEM PRIVATE ${FOOTHILL_TORCH}/include)
  target_compile_options(torch_peer PRIVATE -O1)
  target_link_libraries(torch_peer PUBLIC ${FOOTHILL_TORCH}/lib/libtorch_cpu.so ${FOOTHILL_TORCH}/lib/libc10.so
                                          ${CMAKE_DL_LIBS})
  # libtorch may need the newer C++ library that lies beside it.
  target_link_options(torch_peer INTERFACE LINKER:--allow-shlib-undefined)
  target_link_libraries(foothill_bench PRIVATE torch_peer)
else()
  target_sources(foothill_bench PRIVATE no_peer.cpp)
endif()
