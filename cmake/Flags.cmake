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
