find_package(GTest REQUIRED)

# Tests spend their time in the library, so their own code is built for a quick compile.
add_compile_options(-O1)

add_subdirectory(samples)
add_subdirectory(support)
add_subdirectory(kinds)
add_subdirectory(planning)
add_subdirectory(operators)
add_subdirectory(oracle)
add_subdirectory(sweep)
add_subdirectory(runtime)
add_subdirectory(system)
add_subdirectory(collective)
add_subdirectory(probe)
add_subdirectory(cuda)
