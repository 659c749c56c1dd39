# This needs no CUDA toolkit: the driver and NVRTC are loaded at run time.

# The text that every kernel starts with, each file after those that it includes.
set(prelude_parts
    ir/element/primitive.h ir/element/convert.h ir/element/complex.h ir/element/apply.h
    backend/cuda/kernel/table.h backend/cuda/kernel/job.cuh backend/cuda/kernel/dense.cuh
    backend/cuda/kernel/strided.cuh backend/cuda/kernel/tiled.cuh backend/cuda/kernel/reduce.cuh)
list(TRANSFORM prelude_parts PREPEND ${PROJECT_SOURCE_DIR}/src/)
set(prelude ${FOOTHILL_GENERATED_DIR}/cuda_prelude.cpp)
add_custom_command(OUTPUT ${prelude} DEPENDS ${prelude_parts} embed.cmake COMMENT "Embedding the CUDA prelude" VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DPARTS=${prelude_parts}" -DOUTPUT=${prelude}
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

foothill_objects(foothill_cuda .)
target_sources(foothill_cuda PRIVATE ${prelude})
foothill_unity(foothill_cuda)
target_link_libraries(foothill_cuda PUBLIC ${CMAKE_DL_LIBS})
