add_library(test_samples STATIC samples.cpp)
target_include_directories(test_samples PUBLIC .. ${PROJECT_SOURCE_DIR}/include)
