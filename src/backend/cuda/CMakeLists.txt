# This needs no CUDA toolkit: the driver and NVRTC are loaded at run time.

# The text that every kernel starts with, each file after those that it includes.
set(walks table.h job.cuh warp.cuh dense.cuh lines.cuh strided.cuh tiled.cuh reduce.cuh code.cuh rows.cuh scatter.cuh
          sort.cuh reals.cuh product.cuh attention_sequence.cuh attention.cuh)
list(TRANSFORM walks PREPEND backend/cuda/kernel/)
set(prelude_parts backend/cuda/kernel/standard.cuh ir/kinds.h ir/element/primitive.h ir/element/convert.h
                  ir/element/complex.h ir/element/apply.h ${walks})
list(TRANSFORM prelude_parts PREPEND ${PROJECT_SOURCE_DIR}/src/)
set(prelude ${FOOTHILL_GENERATED_DIR}/cuda_prelude.cpp)
add_custom_command(OUTPUT ${prelude} DEPENDS ${prelude_parts} embed.cmake COMMENT "Embedding the CUDA prelude" VERBATIM
                   COMMAND ${CMAKE_COMMAND} "-DPARTS=${prelude_parts}" -DOUTPUT=${prelude}
                           -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)

foothill_objects(foothill_cuda libraries device compile launch stream)
target_sources(foothill_cuda PRIVATE ${prelude})
foothill_unity(foothill_cuda)
target_link_libraries(foothill_cuda PUBLIC ${CMAKE_DL_LIBS})
