// The public face of the engine.
#include "halfnn/index.hpp"

#include <utility>

#include "api/filter_state.hpp"
#include "base/fail.hpp"
#include "base/input.hpp"
#include "build/build.hpp"
#include "format/index_file.hpp"
#include "io/sections.hpp"
#include "search/range_search.hpp"
#include "search/search.hpp"
#include "store/describe.hpp"
#include "store/fetch.hpp"
#include "update/updates.hpp"

namespace halfnn {

using engine::FilterState;
using engine::LiveIndex;
using engine::Snapshot;
using engine::with_public_errors;

namespace {

/// Checks the options and the shape of the queries.
kernels::Matrix accept_search(const Snapshot& snapshot, View queries,
                              const SearchOptions& options) {
  engine::choose_effort(snapshot, options);
  return engine::checked_queries(queries, snapshot.dim(), "query");
}

std::shared_ptr<LiveIndex> made_live(Snapshot snapshot) {
  snapshot.policy().warn_if_streamed(snapshot.stores.scanned().placement());
  return std::make_shared<LiveIndex>(std::move(snapshot));
}

}  // namespace

const std::shared_ptr<LiveIndex>& Index::live() const {
  if (!live_) engine::fail(ErrorCode::invalid_argument, "this index has been moved from");
  return live_;
}

Index Index::build(View rows, const BuildOptions& options) {
  return with_public_errors([&] {
    const engine::Compute compute = engine::open_device(options.device, options.threads);
    return Index(made_live(engine::build(compute, rows, options)));
  });
}

Index Index::build(const RowSource& rows, const BuildOptions& options) {
  return with_public_errors([&] {
    const engine::Compute compute = engine::open_device(options.device, options.threads);
    return Index(made_live(engine::build(compute, rows, options)));
  });
}

Index Index::open(const std::filesystem::path& path, const OpenOptions& options) {
  return with_public_errors([&] {
    const auto compute = [&] { return engine::open_device(options.device, options.threads); };
    return Index(made_live(engine::open_snapshot(path, compute, options)));
  });
}

void Index::save(const std::filesystem::path& path, const Progress& progress) const {
  with_public_errors([&] { engine::save_snapshot(*live()->snapshot(), path, progress); });
}

Neighbors Index::search(View queries, const SearchOptions& options) const {
  return with_public_errors([&] {
    const engine::Scope scope = FilterState::scope(live(), options.filter);
    const kernels::Matrix matrix = accept_search(*scope.part, queries, options);
    Neighbors hits = engine::room_for(matrix.count, options.k);
    engine::search(*scope.part, matrix, options, hits.ids, hits.distances);
    return hits;
  });
}

void Index::search(View queries, std::span<std::int64_t> ids, std::span<float> distances,
                   const SearchOptions& options) const {
  with_public_errors([&] {
    const engine::Scope scope = FilterState::scope(live(), options.filter);
    const kernels::Matrix matrix = accept_search(*scope.part, queries, options);
    engine::require_room(matrix.count, options.k, ids, distances);
    const std::size_t values = matrix.count * options.k;
    engine::search(*scope.part, matrix, options, ids.first(values), distances.first(values));
  });
}

RangeNeighbors Index::range_search(View queries, float radius, const RangeOptions& options) const {
  return with_public_errors([&] {
    return engine::range_search(*FilterState::scope(live(), options.filter).part, queries, radius,
                                options);
  });
}

Filter Index::prepare(const Filter& filter) const {
  return with_public_errors([&] { return FilterState::prepare(live(), filter); });
}

std::vector<std::int64_t> Index::add(View rows, const AddOptions& options) {
  return with_public_errors([&] { return engine::add(*live(), rows, options); });
}

std::int64_t Index::remove(std::span<const std::int64_t> ids) {
  return with_public_errors([&] { return engine::remove(*live(), ids); });
}

void Index::compact(const CompactOptions& options) {
  with_public_errors([&] { engine::compact(*live(), options); });
}

std::vector<float> Index::fetch(std::span<const std::int64_t> ids) const {
  return with_public_errors([&] { return engine::fetch(*live(), ids); });
}

bool Index::contains(std::int64_t id) const {
  return with_public_errors([&] { return live()->find({&id, 1}).places.front().has_value(); });
}

std::vector<std::int64_t> Index::ids() const {
  return with_public_errors([&] { return engine::all_ids(*live()->snapshot()); });
}

std::int64_t Index::probes_for(const SearchOptions& options) const {
  return with_public_errors([&] {
    const engine::Scope scope = FilterState::scope(live(), options.filter);
    const int probes = engine::choose_effort(*scope.part, options).probes;
    return probes == scope.part->list_count() ? scope.whole->list_count() : probes;
  });
}

std::int64_t Index::size() const { return live()->snapshot()->rows(); }

std::int64_t Index::dim() const { return live()->snapshot()->dim(); }

IndexInfo Index::info() const { return engine::describe(*live()->snapshot()); }

bool is_index_file(const std::filesystem::path& path) {
  return engine::SectionFile::has_magic(path);
}

IndexInfo inspect(const std::filesystem::path& path) {
  return with_public_errors([&] { return engine::inspect_file(path); });
}

std::string_view version() { return HALFNN_VERSION; }

}  // namespace halfnn
