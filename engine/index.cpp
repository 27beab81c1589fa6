// The public face of the engine.
#include "halfnn/index.hpp"

#include <utility>

#include "build.hpp"
#include "fail.hpp"
#include "index_file.hpp"
#include "input.hpp"
#include "search.hpp"
#include "sections.hpp"

namespace halfnn {

using engine::Snapshot;
using engine::with_public_errors;

namespace {

/// Checks the options and the queries.
kernels::Matrix accept_search(const Snapshot& snapshot, View queries,
                              const SearchOptions& options) {
  engine::choose_probes(snapshot, options);
  return engine::checked_queries(queries, snapshot.lists.view().dim, "query");
}

}  // namespace

Index::Index(std::shared_ptr<const Snapshot> snapshot) : snapshot_(std::move(snapshot)) {}

const Snapshot& Index::snapshot() const {
  if (!snapshot_) engine::fail(ErrorCode::invalid_argument, "this index has been moved from");
  return *snapshot_;
}

Index Index::build(View rows, const BuildOptions& options) {
  return with_public_errors([&] {
    const engine::Compute compute = engine::open_device(options.device, options.threads);
    return Index(std::make_shared<const Snapshot>(engine::build(compute, rows, options)));
  });
}

Index Index::open(const std::filesystem::path& path, const OpenOptions& options) {
  return with_public_errors([&] {
    const auto compute = [&] { return engine::open_device(options.device, options.threads); };
    return Index(
        std::make_shared<const Snapshot>(engine::open_snapshot(path, compute, options.progress)));
  });
}

void Index::save(const std::filesystem::path& path, const Progress& progress) const {
  with_public_errors([&] { engine::save_snapshot(snapshot(), path, progress); });
}

Neighbors Index::search(View queries, const SearchOptions& options) const {
  return with_public_errors([&] {
    const kernels::Matrix matrix = accept_search(snapshot(), queries, options);
    const std::size_t values = matrix.count * options.k;
    Neighbors hits{matrix.count, options.k, std::vector<std::int64_t>(values),
                   std::vector<float>(values)};
    engine::search(snapshot(), matrix, options, hits.ids, hits.distances);
    return hits;
  });
}

void Index::search(View queries, std::span<std::int64_t> ids, std::span<float> distances,
                   const SearchOptions& options) const {
  with_public_errors([&] {
    const kernels::Matrix matrix = accept_search(snapshot(), queries, options);
    const std::size_t values = matrix.count * options.k;
    if (ids.size() < values || distances.size() < values) {
      engine::fail(ErrorCode::invalid_argument,
                   "{} queries at k = {} need {} values in each buffer, but there is room for {} "
                   "ids and {} distances",
                   matrix.count, options.k, values, ids.size(), distances.size());
    }
    engine::search(snapshot(), matrix, options, ids.first(values), distances.first(values));
  });
}

std::int64_t Index::probes_for(const SearchOptions& options) const {
  return engine::choose_probes(snapshot(), options);
}

std::int64_t Index::size() const { return snapshot().lists.view().rows; }

std::int64_t Index::dim() const { return snapshot().lists.view().dim; }

IndexInfo Index::info() const {
  const Snapshot& held = snapshot();
  IndexInfo info = engine::describe(held.settings, engine::to_public(held.lists.view().element),
                                    held.lists.view().dim, held.lists.sizes(), held.curves);
  info.device = held.compute.backend->name();
  info.memory_bytes = held.lists.memory_bytes() + held.centroids.memory_bytes();
  return info;
}

bool is_index_file(const std::filesystem::path& path) {
  return engine::SectionFile::has_magic(path);
}

IndexInfo inspect(const std::filesystem::path& path) {
  return with_public_errors([&] { return engine::inspect_file(path); });
}

std::string_view version() { return HALFNN_VERSION; }

}  // namespace halfnn
