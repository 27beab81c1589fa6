find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

add_executable(halfnn_tests
  support/backends.cpp support/oracle.cpp support/vectors.cpp
  kernels/half_test.cpp kernels/parallel_test.cpp kernels/scorer_test.cpp
  engine/api_test.cpp engine/file_test.cpp engine/precision_test.cpp engine/probing_test.cpp
  engine/property_test.cpp engine/recall_test.cpp engine/shapes_test.cpp engine/slow_test.cpp
  engine/storage_test.cpp engine/training_test.cpp
  datasets/numbers_test.cpp datasets/reader_test.cpp)
target_include_directories(halfnn_tests PRIVATE . ${PROJECT_SOURCE_DIR})
target_link_libraries(halfnn_tests PRIVATE
  halfnn_engine halfnn_datasets GTest::gtest_main rapidcheck)
target_compile_options(halfnn_tests PRIVATE -O2)
set_source_files_properties(engine/file_test.cpp PROPERTIES
  COMPILE_DEFINITIONS HALFNN_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
gtest_discover_tests(halfnn_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST)
