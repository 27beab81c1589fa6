// Chooses the path that a search takes on a GPU.
#include <algorithm>
#include <tuple>

#include "cuda/backend/parts.hpp"
#include "cuda/edit/columns.hpp"
#include "cuda/edit/rows.hpp"
#include "cuda/probe/probes.hpp"
#include "cuda/search/bit_search.hpp"
#include "cuda/search/list_picker.hpp"
#include "cuda/search/search.hpp"
#include "cuda/search/small_search.hpp"

namespace halfnn::kernels::gpu {
namespace {

class CudaSearcher final : public Searcher {
 public:
  explicit CudaSearcher(Context& context) : context_(context) {}

  void rank_lists(Matrix queries, CentroidTable centroids, std::span<std::int32_t> lists) override {
    context_.run("rank", [&](Workspace& workspace, cudaStream_t stream) {
      const std::int64_t per_query = std::ssize(lists) / queries.count;
      Rows padded{nullptr, queries.element, 0, queries.dim};
      const std::int64_t part =
          rows_per_chore(queries.count, padded.stride() + 4 * (centroids.pitch() + per_query));
      const auto [dense, data, facts, scores, ranks] = workspace.carve([&](Carver& carver) {
        return std::tuple{carver.take<std::byte>(dense_bytes(queries, part)),
                          carver.take<std::byte>(part * padded.stride()),
                          carver.take<QueryFacts>(part),
                          carver.take<std::uint32_t>(part * centroids.pitch()),
                          carver.take<std::int32_t>(part * per_query)};
      });
      padded.data = data;
      for (std::int64_t first = 0; first < queries.count; first += part) {
        padded.count = std::min(part, queries.count - first);
        std::int32_t* own = &lists[first * per_query];
        upload_rows(queries.slice(first, padded.count), dense, padded, stream);
        copy(ranks, own, padded.count * per_query, stream);
        const Columns columns(padded, centroids, context_.pool(), stream);
        compute_facts(columns.rows(), {.frame = columns.table().frame}, facts, workspace.signals(),
                      stream);
        score_centroids(columns.rows(), facts, columns.table(), scores,
                        context_.gpu().multiprocessors, stream);
        gpu::rank_lists(scores, static_cast<int>(padded.count), centroids, ranks,
                        static_cast<int>(per_query), stream);
        copy(own, ranks, padded.count * per_query, stream);
      }
    });
  }

  void pick(const SearchTask& task, std::span<std::int32_t> lists) override {
    const DeviceScope scope(context_.ordinal());
    pick_into(task, lists.data(), *context_.lease_for_search());
  }

  void search(const SearchTask& task) override {
    const DeviceScope scope(context_.ordinal());
    const Range range("search");
    // This is declared first so that it outlives the lease, which waits for the stream after an
    // error.
    Buffer picked;
    const auto workspace = context_.lease_for_search();
    const Gpu gpu = context_.gpu_for(task);
    if (!task.lists.holds_bits()) {
      if (!search_small(task, *workspace, gpu)) search_in_batches(task, *workspace, gpu);
      return;
    }
    if (task.nearest() == nullptr || task.lists.frame.metric != Metric::hamming)
      return search_bits(task, nullptr, *workspace, context_.pool(), gpu);
    // Packed queries must be unpacked to meet their centroids, which is a step of its own.
    const std::int64_t count = task.queries.count;
    const int probes = task.probes();
    const std::int64_t most =
        std::clamp<std::int64_t>(MemoryPool::largest_pooled / 4 / probes, 1, count);
    picked = context_.pool().allocate(4 * most * probes, "scratch");
    auto* lists = reinterpret_cast<std::int32_t*>(picked.get());
    for (std::int64_t first = 0; first < count; first += most) {
      SearchTask part = task.part(first, std::min(most, count - first));
      pick_into(part, lists, *workspace);
      part.source = GivenLists{lists, probes};
      search_bits(part, nullptr, *workspace, context_.pool(), gpu);
    }
  }

  void rerank(const SearchTask& task, const std::int64_t* addresses, int depth) override {
    const DeviceScope scope(context_.ordinal());
    gpu::rerank(task, addresses, depth, *context_.lease_for_search());
  }

 private:
  void pick_into(const SearchTask& task, std::int32_t* lists, Workspace& workspace) {
    StageTimer timer(task.profile, workspace.stream());
    timer.start("score");
    pick_nearest(task.queries, *task.nearest(), lists, workspace, context_.pool(),
                 context_.gpu_for(task));
    timer.stop();
    timer.report();
  }

  Context& context_;
};

}  // namespace

std::unique_ptr<Searcher> make_searcher(Context& context) {
  return std::make_unique<CudaSearcher>(context);
}

}  // namespace halfnn::kernels::gpu
