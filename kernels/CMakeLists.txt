# The thread pool and the arenas, which the library of datasets and the programs use too.
add_library(halfnn_host STATIC
  host/arena.cpp host/forks.cpp host/interrupt.cpp host/limits.cpp host/parallel.cpp)
target_include_directories(halfnn_host PUBLIC include)
target_link_libraries(halfnn_host PRIVATE Threads::Threads)
# The pool's threads persist, so a shared library that holds their code must never be unloaded.
target_link_options(halfnn_host INTERFACE LINKER:-z,nodelete)

# These compile the same headers, each for its own instruction set, so they cannot be joined.
add_library(halfnn_inner_loops STATIC
  cpu/loops/avx2.cpp cpu/loops/avx512.cpp cpu/loops/neon.cpp cpu/loops/portable.cpp)
set_target_properties(halfnn_inner_loops PROPERTIES UNITY_BUILD OFF)

# The planner is host arithmetic, so it is built and tested with or without CUDA.
add_library(halfnn_kernels STATIC
  cpu/loops/simd.cpp
  cpu/bits/codes.cpp cpu/bits/nearest_codes.cpp cpu/bits/queries.cpp cpu/bits/rotation.cpp
  cpu/bits/scan.cpp cpu/bits/second_lists.cpp cpu/bits/stretch.cpp
  cpu/rows/batch.cpp cpu/rows/codec.cpp cpu/rows/in_place.cpp cpu/rows/panels.cpp cpu/rows/scan.cpp
  cpu/rows/scanner.cpp cpu/rows/shortlist.cpp cpu/rows/ties.cpp
  cpu/assign.cpp cpu/backend.cpp cpu/centroid_operands.cpp cpu/lists.cpp cpu/matcher.cpp
  cpu/nearest_centroids.cpp cpu/rerank.cpp cpu/score.cpp cpu/search.cpp
  cuda/plan/bit_plan.cpp cuda/plan/gpu.cpp cuda/plan/plan.cpp)
target_link_libraries(halfnn_kernels PUBLIC halfnn_host PRIVATE halfnn_inner_loops)
foreach(target halfnn_inner_loops halfnn_kernels)
  target_include_directories(${target} PRIVATE . include)
  # This honours `omp simd` without linking an OpenMP runtime.
  target_compile_options(${target} PRIVATE -fopenmp-simd)
endforeach()

if(NOT HALFNN_CUDA)
  target_sources(halfnn_kernels PRIVATE cuda/backend/absent.cpp)
  return()
endif()

# The host's side of the CUDA back end.
add_library(halfnn_cuda_host OBJECT
  cuda/runtime/memory_pool.cpp cuda/runtime/runtime.cpp cuda/runtime/staging.cpp
  cuda/runtime/fences.cpp cuda/runtime/workspace.cpp
  cuda/edit/assign.cpp
  cuda/search/bit_scratch.cpp cuda/search/bit_search.cpp
  cuda/search/list_picker.cpp cuda/search/rerank.cpp cuda/search/retry.cpp cuda/search/run_search.cpp
  cuda/search/scratch.cpp
  cuda/search/search.cpp cuda/search/small_search.cpp
  cuda/backend/backend.cpp cuda/backend/context.cpp cuda/backend/editor.cpp cuda/backend/memory.cpp
  cuda/backend/bit_coder.cpp cuda/backend/matcher.cpp cuda/backend/searcher.cpp)
target_link_libraries(halfnn_cuda_host PRIVATE CUDA::cudart_static)

# The slowest files come first, so that a parallel build ends soonest.
add_library(halfnn_cuda OBJECT
  cuda/scan/halves.cu cuda/scan/bytes.cu cuda/scan/codes.cu cuda/scan/matching.cu
  cuda/bits/scan.cu cuda/finish/finish.cu cuda/bits/codes.cu cuda/bits/queries.cu
  cuda/bits/matching.cu cuda/bits/second_lists.cu cuda/bits/sweep.cu cuda/bits/visitors.cu
  cuda/shortlist/choose.cu cuda/shortlist/products.cu
  cuda/probe/group.cu cuda/probe/pick.cu cuda/probe/queries.cu cuda/probe/score.cu
  cuda/select/bound.cu cuda/select/peek.cu cuda/select/rescore.cu cuda/select/select.cu
  cuda/select/sort.cu
  cuda/small/codes.cu cuda/small/pick.cu cuda/small/select.cu
  cuda/where/gather.cu cuda/where/rank.cu cuda/where/survey.cu cuda/runtime/parcel.cu
  cuda/edit/centroids.cu cuda/edit/dense.cu cuda/edit/distinct.cu cuda/edit/encode.cu
  cuda/edit/lists.cu cuda/edit/rows.cu cuda/edit/standings.cu)

# This scan uses instructions that only Hopper has.
add_library(halfnn_hopper OBJECT cuda/scan/warpgroups.cu)
set_target_properties(halfnn_hopper PROPERTIES CUDA_ARCHITECTURES OFF)
target_compile_options(halfnn_hopper PRIVATE --generate-code=arch=compute_90a,code=sm_90a)

foreach(target halfnn_cuda halfnn_hopper)
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF)
  # CMake knows nvcc's flag for C++20 only from 3.25.2.
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    target_compile_options(${target} PRIVATE -std=c++20)
  else()
    set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
  endif()
  target_compile_options(${target} PRIVATE --expt-relaxed-constexpr -Xfatbin=-compress-all)
endforeach()
foreach(target halfnn_cuda_host halfnn_cuda halfnn_hopper)
  target_include_directories(${target} PRIVATE . include device)
  target_sources(halfnn_kernels PRIVATE $<TARGET_OBJECTS:${target}>)
endforeach()
target_link_libraries(halfnn_kernels PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
