#include "cuda/bits/codes.hpp"
#include "cuda/edit/rows.hpp"
#include "cuda/runtime/stage_timer.hpp"
#include "cuda/search/delivery.hpp"
#include "cuda/search/final_hits.hpp"
#include "cuda/search/search.hpp"
#include "cuda/select/selection.hpp"

namespace halfnn::kernels::gpu {
namespace {

struct RerankScratch {
  RerankScratch(Carver& carver, const SearchTask& task, int depth)
      : dense(carver.take<std::byte>(dense_bytes(task.queries, task.queries.count))),
        queries{nullptr, task.queries.element, task.queries.count, task.queries.dim},
        hits(carver, task.queries.count, depth, task.k) {
    const std::int64_t count = queries.count;
    queries.data = carver.take<std::byte>(queries.bytes());
    facts = carver.take<QueryFacts>(count);
    results = {carver.take<std::int64_t>(count * task.k), carver.take<float>(count * task.k),
               task.k, task.ranking(task.lists), facts};
  }

  std::byte* dense;
  Rows queries;
  FinalHits hits;
  QueryFacts* facts;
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
  const Delivery delivery(task, s.results, workspace);
  if (task.queries.device == nullptr || !read_in_place(task.queries, s.queries)) {
    upload_rows(task.queries, s.dense, s.queries, stream);
  }
  compute_facts(s.queries, task.lists, s.facts, workspace.signals(), stream);
  const Comparison comparison =
      Comparison::of(task.lists, s.results.ranking, s.queries, s.queries, s.facts);
  const auto compute = task.lists.encoding.is_bit_code() ? compute_decoded_hits : compute_hits;
  compute(comparison, addresses, s.hits.survivors, stream);
  s.hits.select(comparison, s.results, workspace.signals(), {stream});
  delivery.finish({stream}, timer);
  timer.report();
}

}  // namespace halfnn::kernels::gpu
