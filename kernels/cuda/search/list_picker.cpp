#include "cuda/search/list_picker.hpp"

#include <algorithm>
#include <tuple>

#include "cuda/edit/encode.hpp"
#include "cuda/edit/rows.hpp"
#include "cuda/probe/probes.hpp"
#include "cuda/search/search.hpp"

namespace halfnn::kernels::gpu {
namespace {

/// Returns how many rows to take at once. Arrays that must outlive a search cannot lie in the
/// workspace, so they come from the memory pool, and each part must fit a pooled block.
std::int64_t rows_per_part(std::int64_t rows, std::int64_t bytes_each) {
  return std::clamp<std::int64_t>(MemoryPool::largest_pooled / bytes_each, 1, rows);
}

}  // namespace

void ListPicker::shortlist(Rows vectors, const CentroidTable& table, int count,
                           std::int32_t* lists) {
  Rows framed{nullptr, Element::f32, 0, vectors.dim};
  const std::int64_t part =
      rows_per_part(vectors.count, std::max<std::int64_t>(framed.stride(), 12 * count));
  const Buffer values = memory_.allocate(part * framed.stride(), "scratch");
  const Buffer found = memory_.allocate(part * count * 12, "scratch");
  framed.data = values.get();
  SearchTask task{.lists = table.lists(),
                  .k = count,
                  .ranked_by = Distance::centroid_score,
                  .output = {reinterpret_cast<std::int64_t*>(found.get()),
                             reinterpret_cast<float*>(found.get() + part * count * 8),
                             OutputForm::addresses, Output::Location::device}};
  // Centroids are distinct, so survivors are few and the usual room for ties would be wasted.
  Gpu gpu = gpu_;
  CudaTuning& tuning = gpu.overrides;
  tuning.sample_step = std::clamp(table.count / count / 256, 1, 8);
  if (tuning.survivor_capacity == 0)
    tuning.survivor_capacity = (16 + 3 * count) * tuning.sample_step + 64;

  for (std::int64_t first = 0; first < vectors.count; first += part) {
    framed.count = std::min(part, vectors.count - first);
    frame_queries(vectors.slice(first, framed.count), table.frame, framed, workspace_.stream());
    task.queries = {framed.data, Element::f32, framed.count, task.lists.dim, &device_};
    search_in_batches(task, workspace_, gpu);
    take_lists(task.output.ids, framed.count * count, lists + first * count, workspace_.stream());
  }
  wait(workspace_.stream());
}

void ListPicker::pick(Matrix queries, const CentroidTable& table, int count, std::int32_t* lists) {
  Rows padded{nullptr, queries.element, 0, queries.dim};
  const std::int64_t part =
      rows_per_part(queries.count, std::max<std::int64_t>(padded.stride(), 4 * count));
  const Buffer dense = memory_.allocate(dense_bytes(queries, part), "scratch");
  const Buffer values = memory_.allocate(part * padded.stride(), "scratch");
  const Buffer numbers = memory_.allocate(part * count * 4, "scratch");
  auto* picked = reinterpret_cast<std::int32_t*>(numbers.get());
  padded.data = values.get();
  for (std::int64_t first = 0; first < queries.count; first += part) {
    padded.count = std::min(part, queries.count - first);
    upload_rows(queries.slice(first, padded.count), dense.get(), padded, workspace_.stream());
    if (shortlists(table)) {
      shortlist(padded, table, count, picked);
    } else {
      score_and_pick(padded, table, count, picked);
    }
    copy(lists + first * count, picked, padded.count * count, workspace_.stream());
  }
  wait(workspace_.stream());
}

void ListPicker::score_and_pick(Rows queries, const CentroidTable& table, int count,
                                std::int32_t* lists) {
  const std::int64_t bytes_each = 4 * table.pitch() + 8 * count + 32;
  const std::int64_t part =
      std::clamp<std::int64_t>(gpu_.overrides.scratch_bytes / 2 / bytes_each, 1, queries.count);
  const auto [facts, scores, pairs, tallies] = workspace_.carve([&](Carver& carver) {
    return std::tuple{carver.take<QueryFacts>(part),
                      carver.take<std::uint32_t>(part * table.pitch()),
                      carver.take<Probe>(part * count), carver.take<Tally>(table.count)};
  });
  cudaStream_t stream = workspace_.stream();
  for (std::int64_t first = 0; first < queries.count; first += part) {
    const Rows some = queries.slice(first, std::min(part, queries.count - first));
    fill_bytes(tallies, 0, table.count, stream);
    compute_facts(some, {.frame = table.frame}, facts, workspace_.signals(), stream);
    score_centroids(some, facts, table, scores, gpu_.multiprocessors, stream);
    pick_lists(scores, static_cast<int>(some.count), table, {pairs, tallies, count, count},
               {stream});
    take_lists(pairs, some.count * count, lists + first * count, stream);
  }
}

}  // namespace halfnn::kernels::gpu
