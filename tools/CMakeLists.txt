find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# All that the two programs share.
add_library(halfnn_commands STATIC
  cli/bench/figures.cpp cli/bench/plot.cpp cli/bench/trial.cpp cli/commands/add.cpp
  cli/commands/bench.cpp cli/commands/build.cpp cli/commands/compact.cpp cli/commands/convert.cpp
  cli/commands/demo.cpp cli/commands/info.cpp cli/commands/remove.cpp cli/commands/update.cpp
  frontend/arguments/arguments.cpp frontend/arguments/usage.cpp frontend/common/console.cpp
  frontend/common/interrupt.cpp frontend/common/program.cpp frontend/files/id_files.cpp
  frontend/files/index_lock.cpp frontend/files/index_source.cpp frontend/files/inputs.cpp
  frontend/files/manifest.cpp frontend/files/outputs.cpp frontend/query/answer.cpp
  frontend/query/batch.cpp frontend/query/merge.cpp frontend/query/recall.cpp
  frontend/query/results.cpp frontend/query/searcher.cpp frontend/query/shards.cpp
  frontend/query/stream.cpp
  cli/commands/search.cpp frontend/common/index_facts.cpp)
target_include_directories(halfnn_commands PUBLIC .)
target_link_libraries(halfnn_commands PRIVATE CLI11::CLI11 PUBLIC
  halfnn::halfnn halfnn::datasets nlohmann_json::nlohmann_json spdlog::spdlog)

add_custom_target(halfnn_programs)
function(add_program target name)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE halfnn_commands)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
  install(TARGETS ${target})
  add_dependencies(halfnn_programs ${target})
endfunction()

add_program(halfnn_cli halfnn cli/main.cpp)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI 3 COMPONENTS CXX)
if(MPI_CXX_FOUND)
  add_subdirectory(mpi)
endif()

if(HALFNN_TESTS)
  add_subdirectory(benchmarks/service)
endif()
