add_program(halfnn_mpi halfnn-mpi
  commands/build.cpp commands/search.cpp exchange/board.cpp exchange/cluster.cpp
  exchange/exchange.cpp exchange/segment.cpp main.cpp ranks/job.cpp ranks/messages.cpp
  ranks/placement.cpp ranks/reports.cpp ranks/worker.cpp sharding/parts.cpp
  sharding/shard_folder.cpp sharding/stripes.cpp)
target_link_libraries(halfnn_mpi PRIVATE MPI::MPI_CXX PkgConfig::xxhash)
target_compile_definitions(halfnn_mpi PRIVATE XXH_INLINE_ALL)
# The files are short, and nearly all of their time would go to the same headers.
set_target_properties(halfnn_mpi PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
if(HALFNN_CUDA)
  target_link_libraries(halfnn_mpi PRIVATE CUDA::cudart_static)
  target_compile_definitions(halfnn_mpi PRIVATE HALFNN_CUDA)
endif()
