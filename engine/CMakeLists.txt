find_package(PkgConfig REQUIRED)
find_package(nlohmann_json REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET GLOBAL libxxhash)

# Compiling spdlog, fmt and the JSON parser takes a quarter of the engine's time, so the sanitizers'
# copies of the engine share these files, and ccache can keep them apart from the rest. The three
# libraries are compiled in, so that halfnn needs only the C and C++ runtimes.
add_library(halfnn_messages STATIC base/log.cpp base/text.cpp shards/manifest_text.cpp)
set_target_properties(halfnn_messages PROPERTIES UNITY_BUILD OFF)
target_include_directories(halfnn_messages PUBLIC include .)
target_link_libraries(halfnn_messages PUBLIC halfnn_host
  $<IF:$<TARGET_EXISTS:spdlog::spdlog_header_only>,spdlog::spdlog_header_only,spdlog::spdlog>)
target_link_libraries(halfnn_messages PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(halfnn_messages PUBLIC FMT_HEADER_ONLY)
target_compile_options(halfnn_messages PRIVATE $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

# The folders are in the order of their layers. The tests link these objects themselves, to reach
# what the shared library hides.
add_library(halfnn_engine OBJECT
  base/device.cpp base/id_table.cpp base/ids.cpp base/input.cpp base/names.cpp
  model/centroids.cpp model/codec.cpp model/effort.cpp model/frame.cpp model/recall_curves.cpp
  io/disk.cpp io/mapping.cpp io/output_file.cpp io/sections.cpp
  attributes/coding.cpp attributes/dictionary.cpp attributes/merge.cpp attributes/schema.cpp
  attributes/segment.cpp attributes/selection.cpp attributes/table.cpp attributes/value_order.cpp
  store/describe.cpp store/directory.cpp store/fetch.cpp store/layout.cpp store/list_reading.cpp
  store/list_store.cpp store/live_index.cpp store/placement.cpp store/records.cpp store/snapshot.cpp
  search/doubts.cpp search/merge.cpp search/range_search.cpp search/scan.cpp search/search.cpp
  search/streaming.cpp search/task.cpp search/window.cpp
  where/bands.cpp where/census.cpp where/costs.cpp where/gathered.cpp where/listed.cpp
  where/query_terms.cpp where/restriction.cpp where/routes.cpp where/schedule.cpp where/survey.cpp
  where/terms.cpp where/where_plan.cpp where/where_search.cpp
  recall/calibrate.cpp recall/copies.cpp recall/ground_truth.cpp recall/rerank_curves.cpp
  recall/sample.cpp
  audit/audit.cpp audit/auditor.cpp audit/estimate.cpp audit/features.cpp audit/messages.cpp
  audit/evidence.cpp audit/probe_ranks.cpp audit/profile.cpp audit/trial.cpp audit/watch.cpp
  build/bit_choices.cpp build/blocks.cpp build/build.cpp build/choices.cpp build/codec_training.cpp
  build/feed.cpp build/kmeans.cpp build/training.cpp
  format/code_sections.cpp format/curve_sections.cpp format/index_file.cpp format/stored_index.cpp
  format/attribute_sections.cpp format/upkeep_sections.cpp
  update/fitness.cpp update/relocation.cpp update/rewriting.cpp update/spot_check.cpp
  update/new_rows.cpp update/truth_updates.cpp update/updates.cpp update/upkeep.cpp
  journal/backlog.cpp journal/entries.cpp journal/file_ledger.cpp journal/history.cpp
  journal/journal.cpp journal/locked_file.cpp journal/plain_saves.cpp journal/plans.cpp
  journal/record_log.cpp journal/replay.cpp
  jobs/clumps.cpp jobs/clustering.cpp jobs/duplicates.cpp jobs/effort_fit.cpp jobs/equal_rows.cpp
  jobs/graph.cpp jobs/lloyd_step.cpp jobs/members.cpp jobs/points.cpp jobs/row_copies.cpp
  jobs/self_search.cpp jobs/subsets.cpp jobs/swaps.cpp
  local/filter_state.cpp local/index_state.cpp local/local_index.cpp local/scope.cpp local/slices.cpp
  shards/facts.cpp shards/folder.cpp shards/keys.cpp shards/manifest.cpp shards/stripes.cpp
  spread/grid.cpp spread/held_rows.cpp spread/making.cpp spread/parts.cpp spread/spread_index.cpp
  spread/spread_search.cpp spread/spread_updates.cpp
  api/index.cpp api/index_file.cpp api/jobs.cpp api/making.cpp
  batcher/batch.cpp batcher/batcher.cpp batcher/search_queue.cpp batcher/submit_queue.cpp
  batcher/workers.cpp)
target_link_libraries(halfnn_engine PUBLIC halfnn_kernels halfnn_messages PkgConfig::xxhash)
target_compile_definitions(halfnn_engine PUBLIC XXH_INLINE_ALL)
# Lets loops of square roots use vectors.
target_compile_options(halfnn_engine PRIVATE -fno-math-errno)
target_compile_definitions(halfnn_engine PRIVATE HALFNN_VERSION="${PROJECT_VERSION}")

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
