find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

# The tests link these objects themselves, to reach what the shared library hides.
add_library(halfnn_engine OBJECT
  api/batcher.cpp build/blocks.cpp build/build.cpp recall/calibrate.cpp model/centroids.cpp format/code_sections.cpp model/codec.cpp
  build/codec_training.cpp base/device.cpp store/directory.cpp model/effort.cpp build/feed.cpp store/fetch.cpp api/filter_state.cpp
  model/frame.cpp base/id_table.cpp base/ids.cpp api/index.cpp format/index_file.cpp base/input.cpp build/kmeans.cpp store/layout.cpp
  store/list_reading.cpp store/list_store.cpp store/live_index.cpp base/log.cpp io/mapping.cpp base/names.cpp io/output_file.cpp
  search/range_search.cpp model/recall_curves.cpp store/placement.cpp update/rewriting.cpp search/scan.cpp search/search.cpp io/sections.cpp
  store/snapshot.cpp format/stored_index.cpp search/streaming.cpp update/updates.cpp update/upkeep.cpp format/upkeep_sections.cpp search/window.cpp
  api/shards.cpp recall/ground_truth.cpp)
target_include_directories(halfnn_engine PUBLIC include .)
# spdlog, fmt and xxHash are compiled in, so that the library needs only the C and C++ runtimes.
target_link_libraries(halfnn_engine PUBLIC halfnn_kernels PkgConfig::xxhash
  $<IF:$<TARGET_EXISTS:spdlog::spdlog_header_only>,spdlog::spdlog_header_only,spdlog::spdlog>)
target_compile_definitions(halfnn_engine PUBLIC FMT_HEADER_ONLY XXH_INLINE_ALL)
# Lets loops of square roots use vectors.
target_compile_options(halfnn_engine PRIVATE -fno-math-errno)
set_source_files_properties(api/index.cpp PROPERTIES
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
