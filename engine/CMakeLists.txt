find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

# The tests link these objects themselves, to reach what the shared library hides.
add_library(halfnn_engine OBJECT
  batcher.cpp blocks.cpp build.cpp calibrate.cpp centroids.cpp code_sections.cpp codec.cpp
  codec_training.cpp device.cpp directory.cpp effort.cpp feed.cpp fetch.cpp filter_state.cpp
  frame.cpp id_table.cpp ids.cpp index.cpp index_file.cpp input.cpp kmeans.cpp layout.cpp
  list_reading.cpp list_store.cpp live_index.cpp log.cpp mapping.cpp names.cpp output_file.cpp
  range_search.cpp recall_curves.cpp residence.cpp rewriting.cpp scan.cpp search.cpp sections.cpp
  snapshot.cpp stored_index.cpp streaming.cpp updates.cpp upkeep.cpp upkeep_sections.cpp window.cpp
  shards.cpp witnesses.cpp)
target_include_directories(halfnn_engine PUBLIC include)
# spdlog, fmt and xxHash are compiled in, so that the library needs only the C and C++ runtimes.
target_link_libraries(halfnn_engine PUBLIC halfnn_kernels PkgConfig::xxhash
  $<IF:$<TARGET_EXISTS:spdlog::spdlog_header_only>,spdlog::spdlog_header_only,spdlog::spdlog>)
target_compile_definitions(halfnn_engine PUBLIC FMT_HEADER_ONLY XXH_INLINE_ALL)
# Lets loops of square roots use vectors.
target_compile_options(halfnn_engine PRIVATE -fno-math-errno)
set_source_files_properties(index.cpp PROPERTIES
  COMPILE_DEFINITIONS HALFNN_VERSION="${PROJECT_VERSION}")

add_library(halfnn SHARED)
add_library(halfnn::halfnn ALIAS halfnn)
target_link_libraries(halfnn PRIVATE halfnn_engine)
target_include_directories(halfnn PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(halfnn INTERFACE cxx_std_20)
target_link_options(halfnn PRIVATE
  LINKER:--as-needed LINKER:--no-undefined
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(halfnn PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINKER_LANGUAGE CXX)

add_subdirectory(c)
add_subdirectory(package)
