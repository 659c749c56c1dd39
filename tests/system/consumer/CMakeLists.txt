# A user's project, which finds an installed Foothill or fetches one.
cmake_minimum_required(VERSION 3.25)
project(Consumer LANGUAGES CXX)

if(FOOTHILL_URL)
  include(FetchContent)
  FetchContent_Declare(foothill GIT_REPOSITORY ${FOOTHILL_URL} GIT_TAG main)
  FetchContent_MakeAvailable(foothill)
else()
  find_package(Foothill 0.1 REQUIRED)
endif()

add_executable(app five_operators.cpp)
target_link_libraries(app PRIVATE Foothill::foothill)
set_target_properties(app PROPERTIES CXX_STANDARD 11)
