// Turns the candidates of a filtering scan, or of a scan of codes, into hits, by direct
// computation.
//
// The bound came from a sample, so most candidates are far from the k nearest. Their own scores
// give a tighter one, and few more than k rows are then read.
#include "direct.cuh"
#include "runtime.hpp"
#include "scores.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;
constexpr int teams = warp_size / lanes_per_row;

/// The rows that one warp is about to read.
struct Queue {
  const std::byte* rows[2 * warp_size];
  std::int64_t ids[2 * warp_size];
  int numbers[2 * warp_size];
};

/// One warp per query. Hits overwrite candidates that have been read.
__global__ __launch_bounds__(warps* warp_size) void rescore_kernel(
    const __grid_constant__ Comparison comparison, int k, Survivors survivors) {
  __shared__ Queue queues[warps];
  Queue& queue = queues[warp_id()];
  const std::int64_t query = thread_in_grid() / warp_size;
  if (query >= comparison.queries.count) return;
  const int count = survivors.counts[query];
  if (count > survivors.capacity) return;
  Hit* hits = survivors.hits + query * survivors.capacity;
  const auto candidate = [&](int i) { return bits_as<Candidate>(hits[i]); };

  const auto for_each_worst = [&](auto&& take) {
    for (int i = lane_id(); i < count; i += warp_size) take(Order<float>::cost(candidate(i).worst));
  };
  const float least = Order<float>::least_for(count > k ? warp_kth(for_each_worst, k, k) : ~0U,
                                              comparison.margins.of(comparison.facts[query]));

  int done = 0;
  int queued = 0;
  for (int first = 0; first < count; first += warp_size) {
    const bool present = first + lane_id() < count;
    const Candidate own = candidate(present ? first + lane_id() : first);
    const bool kept = present && own.best >= least;
    const unsigned keeping = __ballot_sync(all_lanes, kept);
    if (kept) {
      const List& list = comparison.lists.table[own.list];
      queue.rows[queued + lanes_before(keeping)] = list.rows + own.row * comparison.lists.stride();
      queue.ids[queued + lanes_before(keeping)] = comparison.id_of(list.ids, own.list, own.row);
      queue.numbers[queued + lanes_before(keeping)] = list.number;
    }
    queued += __popc(keeping);
    if (queued <= warp_size && first + warp_size < count) continue;

    __syncwarp();
    for (int round = 0; round < queued; round += teams) {
      const int at = round + lane_id() / lanes_per_row;
      const StoredRow row{at < queued ? queue.rows[at] : nullptr, comparison.lists,
                          at < queued ? queue.numbers[at] : 0};
      const std::uint32_t key = direct_key(comparison, query, row);
      if (at < queued && part_of_row() == 0) {
        hits[done + at] = {static_cast<std::uint32_t>(query), key, queue.ids[at]};
      }
    }
    __syncwarp();
    done += queued;
    queued = 0;
  }
  if (lane_id() == 0) survivors.counts[query] = done;
}

/// One team per address.
template <class Row>
__global__ void hits_kernel(const __grid_constant__ Comparison comparison,
                            const std::int64_t* addresses, Survivors survivors) {
  const std::int64_t count = comparison.queries.count * survivors.capacity;
  const std::int64_t team = thread_in_grid() / lanes_per_row;
  const std::int64_t i = min(team, count - 1);
  const auto query = static_cast<std::uint32_t>(i / survivors.capacity);
  const std::int64_t address = addresses[i];
  const List& list = comparison.lists.table[address < 0 ? 0 : list_in(address)];
  const int place = address < 0 ? -1 : place_in(address);
  const std::int64_t id = place < 0 ? -1 : list.ids[place];
  const std::uint32_t key =
      direct_key(comparison, query, Row{StoredRow::at(comparison.lists, list, place)});
  if (team >= count || part_of_row() != 0) return;
  survivors.hits[i] = {query, place < 0 ? ~0U : key, id};
  if (i == std::int64_t{query} * survivors.capacity) survivors.counts[query] = survivors.capacity;
}

}  // namespace

void compute_hits(const Comparison& comparison, const std::int64_t* addresses, Survivors survivors,
                  cudaStream_t stream) {
  const auto blocks =
      static_cast<unsigned>(ceil_div(comparison.queries.count * survivors.capacity, warps * teams));
  const auto kernel =
      comparison.lists.quantizer ? hits_kernel<DequantizedRow> : hits_kernel<StoredRow>;
  kernel<<<blocks, warps * warp_size, 0, stream>>>(comparison, addresses, survivors);
  check_launch("reranking rows");
}

void rescore(const Comparison& comparison, int k, Survivors survivors, cudaStream_t stream) {
  const auto blocks = static_cast<unsigned>(ceil_div(comparison.queries.count, warps));
  rescore_kernel<<<blocks, warps * warp_size, 0, stream>>>(comparison, k, survivors);
  check_launch("rescoring survivors");
}

}  // namespace halfnn::kernels::gpu
