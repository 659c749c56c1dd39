# Compiles the sources in some folders. They are found by pattern, so that a new file needs no line here.
function(foothill_objects name)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PUBLIC foothill_internal)
endfunction()

add_library(foothill_internal INTERFACE)
target_include_directories(foothill_internal INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(foothill_internal INTERFACE fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

foothill_objects(foothill_definitions core ir lower lower/values lower/planning lower/binding ops ops/card)
file(GLOB family_lists CONFIGURE_DEPENDS ops/*/families.h)
list(TRANSFORM family_lists REPLACE /families.h "" OUTPUT_VARIABLE family_folders)
foothill_objects(foothill_families ops/composite ${family_folders})
# A body runs only when its plan is not cached, and there are hundreds of them.
if(FOOTHILL_SANITIZE OR CMAKE_BUILD_TYPE STREQUAL Debug)
  target_compile_options(foothill_families PRIVATE -O0)
else()
  target_compile_options(foothill_families PRIVATE -O1)
endif()
foothill_unity(foothill_families)
target_sources(foothill_definitions INTERFACE $<TARGET_OBJECTS:foothill_families>)
foothill_objects(foothill_engine api api/legacy runtime runtime/memory runtime/stream runtime/graph runtime/observer
                 runtime/calls runtime/sharing
                 check trace schedule backend/cpu backend/cpu/device backend/cpu/threads backend/cpu/map
                 backend/cpu/kinds backend/cpu/bricks backend/cpu/user)
target_link_libraries(foothill_engine PUBLIC PkgConfig::FOOTHILL_HWY PkgConfig::FOOTHILL_SLEEF
                                             PkgConfig::FOOTHILL_ELFUTILS nlohmann_json::nlohmann_json)
add_subdirectory(backend/cuda)
foothill_unity(foothill_definitions)
foothill_unity(foothill_engine)

# Coverage for the fuzzers. Kernels are left out, since it would slow them most and guide nothing.
if(FOOTHILL_FUZZ)
  target_compile_options(foothill_definitions PRIVATE -fsanitize=fuzzer-no-link)
  target_compile_options(foothill_engine PRIVATE -fsanitize=fuzzer-no-link)
endif()

# Highway gives each function the attributes of its target, so no -m option can leak into shared inline code.
function(foothill_vector_target simd highway)
  foothill_objects(foothill_vector_${simd} backend/cpu/vector)
  target_link_libraries(foothill_vector_${simd} PRIVATE PkgConfig::FOOTHILL_HWY)
  target_compile_definitions(foothill_vector_${simd} PRIVATE FOOTHILL_TARGET=k${simd} HWY_COMPILE_ONLY_STATIC
                                                             HWY_BASELINE_TARGETS=${highway})
  if(FOOTHILL_SANITIZE)
    target_compile_options(foothill_vector_${simd} PRIVATE -O1)
  endif()
  target_sources(foothill_engine INTERFACE $<TARGET_OBJECTS:foothill_vector_${simd}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  foothill_vector_target(Neon HWY_NEON)
else()
  foothill_vector_target(Avx2 HWY_AVX2)
  foothill_vector_target(Avx512 HWY_AVX3)
endif()

# Libraries find each other wherever the prefix is, and a package's third-party ones in a folder that is off
# LD_LIBRARY_PATH. They stay loaded, since their threads may outlive a dlclose.
function(foothill_library name exports)
  add_library(foothill_${name} SHARED ${ARGN})
  set(script ${PROJECT_SOURCE_DIR}/cmake/${exports}.map)
  target_link_options(foothill_${name} PRIVATE LINKER:--version-script=${script},-Bsymbolic,-z,nodelete)
  target_link_libraries(foothill_${name} PRIVATE foothill_internal)
  set_target_properties(foothill_${name} PROPERTIES OUTPUT_NAME ${name} EXPORT_NAME ${name} LINK_DEPENDS ${script}
                        LIBRARY_OUTPUT_DIRECTORY ${FOOTHILL_LIBRARY_DIR} INSTALL_RPATH "$ORIGIN;$ORIGIN/foothill")
endfunction()

foothill_library(core core)
set_target_properties(foothill_core PROPERTIES OUTPUT_NAME foothill_core)
target_link_libraries(foothill_core PRIVATE foothill_definitions foothill_engine foothill_cuda)

set(operator_entries ${FOOTHILL_GENERATED_DIR}/opapi.cpp)
add_custom_command(OUTPUT ${operator_entries} DEPENDS foothill_generate COMMENT "Generating operator headers and entries"
                   COMMAND foothill_generate interface ${FOOTHILL_GENERATED_DIR})

file(GLOB ascendcl_entries CONFIGURE_DEPENDS api/ascendcl/*.cpp)
file(GLOB nnopbase_entries CONFIGURE_DEPENDS api/nnopbase/*.cpp)
foothill_library(ascendcl vendor ${ascendcl_entries})
foothill_library(nnopbase vendor ${nnopbase_entries})
foothill_library(opapi vendor ${operator_entries} api/opapi/tiled_sizes.cpp)
file(GLOB hccl_sources CONFIGURE_DEPENDS api/hccl/*.cpp collective/*.cpp)
foothill_library(hccl vendor ${hccl_sources})
file(GLOB atb_sources CONFIGURE_DEPENDS api/atb/*.cpp)
foothill_library(atb atb ${atb_sources})
foreach(name IN ITEMS ascendcl nnopbase opapi hccl atb)
  target_link_libraries(foothill_${name} PRIVATE foothill_core)
endforeach()
foothill_unity(foothill_ascendcl)
foothill_unity(foothill_nnopbase)
foothill_unity(foothill_hccl)
foothill_unity(foothill_atb)
# Its time goes to the engine and to the core's loops.
target_compile_options(foothill_hccl PRIVATE -O1)
# Programs link -lhccl alone, and call the runtime through it.
target_link_libraries(foothill_hccl PRIVATE foothill_ascendcl nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_link_options(foothill_hccl PRIVATE LINKER:--no-as-needed)

if(FOOTHILL_GLOO)
  foothill_library(gloo gloo collective/gloo/gloo_links.cpp)
  # A sanitizer has an allocator of its own, and never meets another Gloo.
  if(NOT FOOTHILL_SANITIZE)
    target_sources(foothill_gloo PRIVATE collective/gloo/allocation.cpp)
  endif()
  set_target_properties(foothill_gloo PROPERTIES OUTPUT_NAME foothill_gloo)
  target_link_libraries(foothill_gloo PRIVATE ${FOOTHILL_GLOO} ${CMAKE_DL_LIBS})
  add_dependencies(foothill_hccl foothill_gloo)
elseif(FOOTHILL_GLOO MATCHES NOTFOUND)
  message(WARNING "Gloo was not found, so HCCL will have no communicators. On Debian: apt-get install libgloo-dev")
endif()
target_include_directories(foothill_opapi PRIVATE ${FOOTHILL_GENERATED_DIR}/include)
# Clients look up aclCreateTensor through their handle to libopapi.so.
target_link_libraries(foothill_opapi PRIVATE foothill_nnopbase)
target_link_options(foothill_opapi PRIVATE LINKER:--no-as-needed)

add_library(foothill INTERFACE)
add_library(Foothill::foothill ALIAS foothill)
target_link_libraries(foothill INTERFACE foothill_ascendcl foothill_nnopbase foothill_opapi foothill_hccl)
target_include_directories(foothill INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                           $<BUILD_INTERFACE:${FOOTHILL_GENERATED_DIR}/include> $<INSTALL_INTERFACE:include>)
