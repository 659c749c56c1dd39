# Helpers over the public API alone. The library holds a main() for GoogleTest, which a program's own replaces.
add_library(test_support STATIC call.cpp main.cpp numbers.cpp random.cpp session.cpp view.cpp)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_support PUBLIC Foothill::foothill GTest::gtest Threads::Threads)
target_compile_options(test_support PRIVATE -O2)
