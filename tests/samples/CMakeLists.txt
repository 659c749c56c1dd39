set(schema ${PROJECT_BINARY_DIR}/tests/schema.json)
add_custom_command(OUTPUT ${schema} DEPENDS foothill_generate COMMAND foothill_generate schema > ${schema})

file(GLOB_RECURSE oracle CONFIGURE_DEPENDS ../oracle/families/*.py ../oracle/harness/*.py)
set(export ${CMAKE_CURRENT_SOURCE_DIR}/../oracle/export_samples.py)
add_custom_command(OUTPUT samples.inc DEPENDS ${schema} ${export} ${oracle}
                   COMMAND ${CMAKE_COMMAND} -E env FOOTHILL_BUILD=${PROJECT_BINARY_DIR} SEED=1 /usr/bin/python3 -B ${export} samples.inc)

add_library(test_samples STATIC samples.cpp samples.inc)
target_include_directories(test_samples PUBLIC .. ${PROJECT_SOURCE_DIR}/include PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
