# How all of Foothill's own code is compiled. None of it reaches a project that links Foothill.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET default)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Exact results need every multiply and add rounded by itself, and IEEE arithmetic whatever a parent project chose.
# The two -fno- options after those change no value and let loops vectorise.
add_compile_options(-fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
# Kernels read memory as whatever type the caller's descriptor says it has.
add_compile_options(-fno-strict-aliasing -fno-semantic-interposition)

if(FOOTHILL_DEVELOP)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  add_compile_options(-Wall -Wextra -Wconversion -Wno-sign-conversion -Wshadow -Werror)
endif()

if(FOOTHILL_SANITIZE)
  # C callers may pass any int for an enum, and Foothill has to read it to refuse it.
  add_compile_options(-fsanitize=${FOOTHILL_SANITIZE} -fno-sanitize=enum -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FOOTHILL_SANITIZE})
endif()

# Compiles a target's files folder by folder. Reading the standard headers again for each would double the build.
function(foothill_unity target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    get_filename_component(folder ${source} DIRECTORY)
    get_filename_component(folder "${folder}" NAME)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${target}_${folder})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
