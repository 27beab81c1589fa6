#include "cuda/edit/rows.hpp"
#include "cuda/runtime/stage_timer.hpp"
#include "cuda/search/delivery.hpp"
#include "cuda/search/scratch.hpp"
#include "cuda/search/search.hpp"
#include "cuda/select/selection.hpp"

namespace halfnn::kernels::gpu {
namespace {

struct RerankScratch {
  RerankScratch(Carver& carver, const SearchTask& task, int depth)
      : dense(carver.take<std::byte>(dense_bytes(task.queries, task.queries.count))),
        queries{nullptr, task.queries.element, task.queries.count, task.queries.dim} {
    const std::int64_t count = queries.count;
    queries.data = carver.take<std::byte>(queries.bytes());
    facts = carver.take<QueryFacts>(count);
    survivors = {nullptr, carver.take<int>(count), carver.take<Hit>(count * depth), depth};
    if (task.k > most_block_k) {
      buffer = {.hits = survivors.hits,
                .capacity = count * depth,
                .spare = carver.take<Hit>(SortBuffer::spare_for(count * depth)),
                .members = static_cast<int>(count)};
    }
    results = {carver.take<std::int64_t>(count * task.k), carver.take<float>(count * task.k),
               task.k, task.ranking(task.lists), facts};
  }

  std::byte* dense;
  Rows queries;
  QueryFacts* facts;
  Survivors survivors;
  SortBuffer buffer;
  Results results;
};

}  // namespace

void rerank(const SearchTask& task, const std::int64_t* addresses, int depth,
            Workspace& workspace) {
  RerankScratch s =
      workspace.carve([&](Carver& carver) { return RerankScratch(carver, task, depth); });
  cudaStream_t stream = workspace.stream();
  StageTimer timer(task.profile, stream);
  timer.start("rerank");
  const Delivery delivery(task, s.results);
  if (task.queries.device == nullptr || !read_in_place(task.queries, s.queries)) {
    upload_rows(task.queries, s.dense, s.queries, stream);
  }
  compute_facts(s.queries, task.lists, s.facts, workspace.signals(), stream);
  const Comparison comparison =
      Comparison::of(task.lists, s.results.ranking, s.queries, s.queries, s.facts);
  compute_hits(comparison, addresses, s.survivors, stream);
  if (task.k > most_block_k) {
    keep_best(s.buffer.capacity, task.k, s.buffer, stream);
    write_sorted(s.buffer, s.results, stream);
  } else {
    select_best(comparison, s.survivors, false, s.results, &workspace.signals()->overflowed,
                {stream});
  }
  delivery.finish(workspace.mailbox(), {stream}, timer);
  timer.report();
}

}  // namespace halfnn::kernels::gpu
