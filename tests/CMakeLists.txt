find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

set(support_sources
  support/backends.cpp support/model.cpp support/oracle.cpp support/remote.cpp support/vectors.cpp)
set(concurrent_tests engine/api/concurrency_test.cpp engine/api/metrics_test.cpp
  engine/batcher/submit_test.cpp engine/journal/writers_test.cpp engine/spread/together_test.cpp
  kernels/parallel_test.cpp)

# What a test needs in order to compile against the engine's own headers.
add_library(halfnn_test_headers INTERFACE)
target_include_directories(halfnn_test_headers INTERFACE . ../datasets/include ../kernels
  $<TARGET_PROPERTY:halfnn_engine,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_definitions(halfnn_test_headers INTERFACE
  $<TARGET_PROPERTY:halfnn_engine,INTERFACE_COMPILE_DEFINITIONS>
  HALFNN_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
target_link_libraries(halfnn_test_headers INTERFACE GTest::gtest_main halfnn_messages)

# The oracle is optimised, since it takes much of the tests' time. The tests themselves are not,
# since they would take longer to compile than they would save.
add_library(halfnn_test_support OBJECT ${support_sources} support/attributes.cpp)
target_link_libraries(halfnn_test_support PUBLIC halfnn_test_headers)
target_compile_options(halfnn_test_support PRIVATE -O2)

add_library(halfnn_test_cases OBJECT ${concurrent_tests}
  kernels/arena_test.cpp kernels/bit_loops_test.cpp kernels/few_queries_test.cpp
  kernels/half_test.cpp kernels/plan_test.cpp kernels/scorer_test.cpp
  engine/api/api_test.cpp engine/api/device_buffers_test.cpp engine/api/interrupt_test.cpp
  engine/api/merge_test.cpp engine/api/progress_test.cpp
  engine/audit/audit_test.cpp engine/audit/curves_test.cpp engine/audit/history_test.cpp
  engine/audit/statistics_test.cpp
  engine/bits/automatic_test.cpp engine/bits/codes_test.cpp engine/bits/hamming_test.cpp
  engine/bits/paths_test.cpp
  engine/jobs/duplicates_test.cpp engine/jobs/graph_test.cpp engine/jobs/kmeans_test.cpp
  engine/journal/crash_test.cpp engine/journal/durable_test.cpp
  engine/search/filter_test.cpp engine/search/precision_test.cpp engine/search/probing_test.cpp
  engine/search/property_test.cpp engine/search/range_test.cpp engine/search/recall_test.cpp
  engine/search/shapes_test.cpp engine/search/slow_test.cpp engine/search/ties_test.cpp
  engine/spread/saving_test.cpp engine/spread/spread_test.cpp
  engine/storage/compression_test.cpp engine/storage/file_test.cpp engine/storage/memory_test.cpp
  engine/storage/storage_test.cpp engine/storage/training_test.cpp
  engine/update/failure_test.cpp engine/update/fitness_test.cpp engine/update/model_test.cpp
  engine/update/update_test.cpp
  engine/where/attributes_test.cpp engine/where/ways_test.cpp engine/where/where_recall_test.cpp
  datasets/numbers_test.cpp datasets/reader_test.cpp datasets/series_test.cpp)
target_link_libraries(halfnn_test_cases PUBLIC halfnn_test_headers rapidcheck halfnn_datasets)
target_compile_options(halfnn_test_cases PRIVATE -O0)

# The linker keeps the first copy of an inline function, so the engine's objects come first.
function(add_test_program name engine kernels)
  add_executable(${name} ${ARGN} $<TARGET_OBJECTS:${engine}> $<TARGET_OBJECTS:halfnn_test_support>
    $<TARGET_OBJECTS:halfnn_test_cases>)
  target_link_libraries(${name} PRIVATE ${kernels} rapidcheck halfnn_datasets halfnn_test_headers)
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
endfunction()

add_test_program(halfnn_tests halfnn_engine halfnn_kernels)

# These tests call into the GPU back end, which the sanitized programs do not have.
if(HALFNN_CUDA)
  add_library(halfnn_gpu_test_cases OBJECT engine/api/gpu_test.cpp)
  target_link_libraries(halfnn_gpu_test_cases
    PUBLIC halfnn_test_headers rapidcheck CUDA::cudart_static)
  target_compile_options(halfnn_gpu_test_cases PRIVATE -O0)
  target_link_libraries(halfnn_tests PRIVATE halfnn_gpu_test_cases)
endif()

# A test that takes all of the GPU's memory would fail those that run beside it.
set(greedy_tests "*RunningOutOfMemory*")
gtest_discover_tests(halfnn_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER "-${greedy_tests}")
gtest_discover_tests(halfnn_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST
  TEST_FILTER "${greedy_tests}" PROPERTIES RUN_SERIAL ON)

add_executable(halfnn_small_call_tests engine/api/small_calls_test.cpp)
target_include_directories(halfnn_small_call_tests PRIVATE . ../datasets/include)
target_link_libraries(halfnn_small_call_tests PRIVATE halfnn::halfnn GTest::gtest_main)
target_compile_options(halfnn_small_call_tests PRIVATE -O0)
gtest_discover_tests(halfnn_small_call_tests DISCOVERY_MODE PRE_TEST)

include(sanitizers.cmake)
