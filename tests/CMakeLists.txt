find_package(GTest REQUIRED)
include(GoogleTest)

function(add_engine_tests name)
  add_executable(${name} support/backends.cpp support/model.cpp support/oracle.cpp
    support/vectors.cpp engine/concurrency_test.cpp kernels/parallel_test.cpp ${ARGN})
  target_include_directories(${name} PRIVATE . ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name} PRIVATE halfnn_engine GTest::gtest_main)
endfunction()

if(HALFNN_RACE)
  add_engine_tests(halfnn_race_tests ../datasets/api/clustered.cpp)
  target_include_directories(halfnn_race_tests PRIVATE ../datasets/include)
  return()
endif()

find_package(rapidcheck REQUIRED)
add_engine_tests(halfnn_tests
  kernels/half_test.cpp kernels/scorer_test.cpp
  engine/api_test.cpp engine/compression_test.cpp engine/file_test.cpp engine/filter_test.cpp
  engine/memory_test.cpp engine/model_test.cpp
  engine/precision_test.cpp engine/probing_test.cpp engine/property_test.cpp engine/range_test.cpp
  engine/recall_test.cpp engine/shapes_test.cpp engine/slow_test.cpp engine/storage_test.cpp
  engine/training_test.cpp engine/update_test.cpp
  datasets/numbers_test.cpp datasets/reader_test.cpp)
target_link_libraries(halfnn_tests PRIVATE halfnn_datasets rapidcheck)
if(HALFNN_CUDA)
  target_sources(halfnn_tests PRIVATE engine/gpu_test.cpp)
  target_link_libraries(halfnn_tests PRIVATE CUDA::cudart_static)
endif()
target_compile_options(halfnn_tests PRIVATE -O2)
set_source_files_properties(engine/file_test.cpp PROPERTIES
  COMPILE_DEFINITIONS HALFNN_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# A test that takes all of the GPU's memory would fail those that run beside it.
set(greedy_tests "*RunningOutOfMemory*")
gtest_discover_tests(halfnn_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER "-${greedy_tests}")
gtest_discover_tests(halfnn_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER "${greedy_tests}" PROPERTIES RUN_SERIAL ON)
