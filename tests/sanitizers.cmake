# Test programs whose engine and CPU back end are compiled again, under sanitizers. They are built
# only when they are asked for, as `tools/dev sanitize` and `tools/dev race` do.

function(sources_of target result)
  get_target_property(sources ${target} SOURCES)
  get_target_property(folder ${target} SOURCE_DIR)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(TRANSFORM sources PREPEND ${folder}/)
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The inner loops are not among these sources. They are arithmetic on tiles that instrumented code
# has filled, and sanitizers would slow them many times over.
sources_of(halfnn_engine engine_sources)
sources_of(halfnn_host host_sources)
sources_of(halfnn_kernels kernel_sources)
list(APPEND kernel_sources ${host_sources} ${PROJECT_SOURCE_DIR}/kernels/cuda/backend/absent.cpp)
list(REMOVE_DUPLICATES kernel_sources)

function(instrument target sanitizers level)
  target_link_libraries(${target} PRIVATE halfnn_test_headers)
  target_compile_definitions(${target} PRIVATE HALFNN_VERSION="${PROJECT_VERSION}")
  target_compile_options(${target} PRIVATE
    ${level} -g1 -fopenmp-simd -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${target} PUBLIC -fsanitize=${sanitizers})
  # The linter sees these sources in the ordinary targets.
  set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
endfunction()

function(add_instrumented_engine name kernel_sanitizers sanitizers)
  add_library(${name}_kernels OBJECT ${kernel_sources})
  instrument(${name}_kernels ${kernel_sanitizers} -O2)
  add_library(${name}_engine OBJECT ${engine_sources})
  instrument(${name}_engine ${sanitizers} -O0)
endfunction()

# AddressSanitizer and UBSan need no help from the tests, so those are not compiled again.
# The CPU back end goes without UBSan's checks of pointers, which slow its sorts.
add_instrumented_engine(halfnn_address
  address,signed-integer-overflow,shift,integer-divide-by-zero,unreachable address,undefined)
add_test_program(halfnn_sanitized_tests halfnn_address_engine halfnn_inner_loops
  EXCLUDE_FROM_ALL $<TARGET_OBJECTS:halfnn_address_kernels>)
target_link_options(halfnn_sanitized_tests PRIVATE -fsanitize=address,undefined)

# ThreadSanitizer must see how the tests' own threads are ordered.
add_instrumented_engine(halfnn_thread thread thread)
add_executable(halfnn_race_tests $<TARGET_OBJECTS:halfnn_thread_kernels>
  ${support_sources} ${concurrent_tests})
instrument(halfnn_race_tests thread -O0)
target_link_libraries(halfnn_race_tests PRIVATE halfnn_thread_engine halfnn_inner_loops
  halfnn_datasets)
