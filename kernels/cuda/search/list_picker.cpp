#include "cuda/search/list_picker.hpp"

#include <algorithm>

#include "cuda/edit/columns.hpp"
#include "cuda/edit/rows.hpp"
#include "cuda/shortlist/shortlist.hpp"

namespace halfnn::kernels::gpu {
namespace {

struct PickScratch {
  PickScratch(Carver& carver, const Matrix& given, const NearestLists& nearest, std::int64_t count)
      : dense(carver.take<std::byte>(dense_bytes(given, count))),
        queries{nullptr, given.element, count, given.dim},
        lists(carver.take<std::int32_t>(count * nearest.count)),
        probes{.per_query = nearest.count, .near = nearest.count} {
    const CentroidTable& table = nearest.centroids;
    queries.data = carver.take<std::byte>(queries.bytes());
    if (table.is_large()) {
      shortlist = {carver, count, table};
      return;
    }
    facts = carver.take<QueryFacts>(count);
    scores = carver.take<std::uint32_t>(count * table.pitch());
    probes.pairs = carver.take<Probe>(count * nearest.count);
    probes.tallies = carver.take<Tally>(table.count);
  }

  std::byte* dense;
  Rows queries;
  std::int32_t* lists;
  Probes probes;
  Shortlist shortlist;
  // These two are for a table that is not large.
  QueryFacts* facts = nullptr;
  std::uint32_t* scores = nullptr;
};

void pick_part(Rows queries, const CentroidTable& table, const PickScratch& s, Workspace& workspace,
               const Gpu& gpu) {
  cudaStream_t stream = workspace.stream();
  if (table.is_large()) {
    return shortlist_lists({queries.data, queries.stride()}, queries, table, s.shortlist,
                           {s.lists, s.probes}, gpu.multiprocessors, {stream});
  }
  fill_bytes(s.probes.tallies, 0, table.count, stream);
  compute_facts(queries, {.frame = table.frame}, s.facts, workspace.signals(), stream);
  score_centroids(queries, s.facts, table, s.scores, gpu.multiprocessors, stream);
  pick_lists(s.scores, static_cast<int>(queries.count), table, s.probes, {stream});
  take_lists(s.probes.pairs, queries.count * s.probes.per_query, s.lists, stream);
}

}  // namespace

void pick_nearest(Matrix queries, const NearestLists& nearest, std::int32_t* lists,
                  Workspace& workspace, MemoryPool& pool, const Gpu& gpu) {
  const CentroidTable& table = nearest.centroids;
  const std::int64_t bytes_each =
      13 * table.pitch() + 12 * nearest.count + 12 * padded_dim(table.dim);
  const std::int64_t part =
      std::clamp<std::int64_t>(gpu.overrides.scratch_bytes / 2 / bytes_each, 1,
                               std::min<std::int64_t>(queries.count, most_batch));
  const PickScratch s =
      workspace.carve([&](Carver& carver) { return PickScratch(carver, queries, nearest, part); });
  cudaStream_t stream = workspace.stream();
  for (std::int64_t first = 0; first < queries.count; first += part) {
    const Rows some = s.queries.slice(0, std::min(part, queries.count - first));
    upload_rows(queries.slice(first, some.count), s.dense, some, stream);
    const Columns columns(some, table, pool, stream);
    pick_part(columns.rows(), columns.table(), s, workspace, gpu);
    copy(lists + first * nearest.count, s.lists, some.count * nearest.count, stream);
  }
  wait(stream);
}

}  // namespace halfnn::kernels::gpu
