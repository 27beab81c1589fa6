// Computes hits directly, either for the candidates of a scan that gave estimates or for the
// addresses that a rerank is given.
#include "cuda/runtime/chain.cuh"
#include "cuda/select/rescore.cuh"
#include "cuda/select/selection.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int warps = 4;

__global__ __launch_bounds__(warps* warp_size) void rescore_kernel(
    const __grid_constant__ Comparison comparison, int k, Survivors survivors) {
  take_turn();
  rescore_queries<warps>(comparison, k, survivors);
}

/// Makes a hit of the row at each address, with one team of eight lanes for each address.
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
  const auto blocks = static_cast<unsigned>(
      ceil_div(comparison.queries.count * survivors.capacity, warps * teams_per_warp));
  const auto kernel = comparison.lists.encoding.match(
      [](Element) { return &hits_kernel<StoredRow>; },
      [](const Codebook&) { return &hits_kernel<StoredRow>; },
      [](const Quantizer&) { return &hits_kernel<DequantizedRow>; },
      [](const BitCode&) -> decltype(&hits_kernel<StoredRow>) { __builtin_unreachable(); });
  kernel<<<blocks, warps * warp_size, 0, stream>>>(comparison, addresses, survivors);
  check_launch("reranking rows");
}

void rescore(const Comparison& comparison, int k, Survivors survivors, Chain chain) {
  launch_in(chain, "rescoring survivors", rescore_kernel,
            {ceil_div(comparison.queries.count, warps), warps * warp_size}, comparison, k,
            survivors);
}

}  // namespace halfnn::kernels::gpu
