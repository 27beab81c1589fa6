add_library(halfnn_kernels STATIC
  cpu/assign.cpp cpu/avx2.cpp cpu/avx512.cpp cpu/backend.cpp cpu/batch.cpp cpu/codec.cpp cpu/lists.cpp
  host/parallel.cpp cpu/portable.cpp cpu/rerank.cpp cpu/scan.cpp cpu/score.cpp cpu/search.cpp
  cpu/shortlist.cpp)
target_include_directories(halfnn_kernels PUBLIC include PRIVATE .)
target_link_libraries(halfnn_kernels PRIVATE Threads::Threads)
# One header is compiled for several instruction sets.
set_target_properties(halfnn_kernels PROPERTIES UNITY_BUILD OFF)
# Honours `omp simd` without linking an OpenMP runtime.
target_compile_options(halfnn_kernels PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fopenmp-simd>)

if(HALFNN_CUDA)
  # Hopper's own instructions, which no other GPU has.
  add_library(halfnn_hopper OBJECT cuda/scan/warpgroups.cu)
  set_target_properties(halfnn_hopper PROPERTIES CUDA_ARCHITECTURES OFF UNITY_BUILD OFF)
  target_compile_options(halfnn_hopper PRIVATE -gencode=arch=compute_90a,code=sm_90a)

  target_sources(halfnn_kernels PRIVATE
    cuda/scan/halves.cu cuda/scan/bytes.cu cuda/scan/codes.cu cuda/edit/standings.cu
    $<TARGET_OBJECTS:halfnn_hopper>
    cuda/edit/assign.cpp cuda/backend.cpp cuda/runtime/memory_pool.cpp cuda/search/nearest_lists.cpp
    cuda/plan/plan.cpp cuda/search/rerank.cpp cuda/search/retry.cpp cuda/runtime/runtime.cpp cuda/search/scratch.cpp cuda/search/search.cpp
    cuda/search/small_search.cpp cuda/runtime/workspace.cpp
    cuda/select/bound.cu cuda/edit/centroids.cu cuda/edit/dense.cu cuda/edit/distinct.cu cuda/edit/encode.cu cuda/probe/group.cu
    cuda/edit/lists.cu cuda/probe/pick.cu cuda/select/sort.cu cuda/probe/queries.cu cuda/select/rescore.cu cuda/edit/rows.cu
    cuda/probe/score.cu cuda/select/select.cu cuda/small/codes.cu cuda/small/pick.cu cuda/small/select.cu)
  foreach(target halfnn_kernels halfnn_hopper)
    target_include_directories(${target} PRIVATE . include device)
    # CMake knows nvcc's flag for C++20 only from 3.25.2.
    if(CMAKE_VERSION VERSION_LESS 3.25.2)
      target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
    else()
      set_target_properties(${target} PROPERTIES CUDA_STANDARD 20)
    endif()
    target_compile_options(${target} PRIVATE
      "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-Xfatbin=-compress-all>")
  endforeach()
  target_link_libraries(halfnn_kernels PRIVATE CUDA::cudart_static)
else()
  target_sources(halfnn_kernels PRIVATE cuda/absent.cpp)
endif()
