#include <cub/block/block_scan.cuh>

#include "cuda/bits/homes.cuh"
#include "cuda/bits/second_lists.hpp"
#include "cuda/device/direct.cuh"
#include "cuda/runtime/chain.cuh"
#include "kernels/id_set.hpp"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 128;

/// A query misses a row's own list when it lies along the row's residual. The second residual
/// should therefore be short, and also have little length along the first, as the SOAR paper
/// proposes. Each warp takes one row, and each of its teams one centroid at a time.
__global__ void second_kernel(const __grid_constant__ Shortlist shortlist,
                              const __grid_constant__ CentroidTable table,
                              const std::int32_t* labels, const std::int32_t* nearest, int count,
                              std::int32_t* seconds) {
  const Rows& halves = shortlist.halves;
  const std::int64_t row = thread_in_grid() / warp_size;
  if (row >= halves.count) return;
  const float unit = shortlist.halvings[row].unit;
  const int own = labels[row];
  const auto chunk_of = [&](int centroid, int first) {
    return load_chunk(table.rows.halves + centroid * halves.stride(), Element::f16, first);
  };
  std::uint64_t best = ~0ULL;
  for (int first_team = 0; first_team < count; first_team += warp_size / lanes_per_row) {
    const int other = nearest[row * count + min(first_team + lane_id() / lanes_per_row, count - 1)];
    float own_squares = 0;
    float squares = 0;
    float product = 0;
    for_each_chunk(PlainVector{halves.row(row), halves}, [&](const Chunk& chunk, int first) {
      const Chunk of_own = chunk_of(own, first);
      const Chunk of_other = chunk_of(other, first);
#pragma unroll
      for (int i = 0; i < chunk_elements; ++i) {
        const float residual = fmaf(unit, chunk.values[i], -of_own.values[i]);
        const float second = fmaf(unit, chunk.values[i], -of_other.values[i]);
        own_squares = fmaf(residual, residual, own_squares);
        squares = fmaf(second, second, squares);
        product = fmaf(residual, second, product);
      }
    });
    own_squares = lanes_sum<lanes_per_row>(own_squares);
    product = lanes_sum<lanes_per_row>(product);
    const float cost =
        lanes_sum<lanes_per_row>(squares) + (own_squares > 0 ? product / own_squares * product : 0);
    if (other != own) best = min(best, probe_key(ordered_bits(cost), other));
  }
  best = lanes_min(best);
  if (lane_id() == 0) seconds[row] = list_of(best);
}

/// Blocks go across the lists in x and along them in y.
__global__ void relink_kernel(const __grid_constant__ Lists codes, const std::int32_t* numbers) {
  const int number = numbers[blockIdx.x];
  const List& list = codes.table[number];
  const int tail_offset = codes.encoding.bit_code().tail_offset();
  for (std::int64_t place = blockIdx.y * threads + threadIdx.x; place < list.size;
       place += gridDim.y * threads) {
    reinterpret_cast<BitCode::Tail*>(list.rows + place * codes.stride() + tail_offset)->home =
        home_of(codes, address_of(number, static_cast<int>(place)));
  }
}

/// Finds the homes of one query's hits in each block. A hash table comes to hold the first hit of
/// each row.
__global__ __launch_bounds__(threads) void homes_kernel(const __grid_constant__ Lists codes,
                                                        std::int64_t* addresses, int depth,
                                                        int most, int* slots) {
  using Scan = cub::BlockScan<int, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  addresses += std::int64_t{blockIdx.x} * depth;
  slots += std::int64_t{blockIdx.x} * 2 * depth;
  for (int i = threadIdx.x; i < depth; i += threads) {
    if (addresses[i] >= 0) addresses[i] = home_of(codes, addresses[i]);
    slots[2 * i] = slots[2 * i + 1] = -1;
  }
  __syncthreads();
  for (int i = threadIdx.x; i < depth; i += threads) {
    for (auto slot = home_slot(addresses[i], 1 << 30); addresses[i] >= 0; ++slot) {
      int* own = slots + slot % (2 * depth);
      const int seen = atomicCAS(own, -1, i);
      if (seen >= 0 && addresses[seen] != addresses[i]) continue;
      atomicMin(own, i);
      break;
    }
  }
  __syncthreads();
  // The first hits are marked by their sign, which leaves the others with no address.
  for (int slot = threadIdx.x; slot < 2 * depth; slot += threads) {
    if (slots[slot] >= 0) addresses[slots[slot]] = -2 - addresses[slots[slot]];
  }
  __syncthreads();
  int kept = 0;
  for (int i = threadIdx.x; i - static_cast<int>(threadIdx.x) < depth; i += threads) {
    const std::int64_t home = i < depth ? -2 - addresses[i] : -1;
    int before = 0;
    int total = 0;
    Scan(storage).ExclusiveSum(int{home >= 0}, before, total);
    __syncthreads();
    if (home >= 0) addresses[kept + before] = home;
    kept += total;
  }
  __syncthreads();
  for (int i = min(kept, most) + threadIdx.x; i < depth; i += threads) addresses[i] = -1;
}

}  // namespace

void choose_seconds(const Shortlist& shortlist, std::int64_t rows, const CentroidTable& table,
                    const std::int32_t* labels, const std::int32_t* nearest, int count,
                    std::int32_t* seconds, cudaStream_t stream) {
  Shortlist used = shortlist;
  used.halves.count = rows;
  launch_in({stream}, "choosing second lists", second_kernel,
            {ceil_div(rows * warp_size, threads), threads}, used, table, labels, nearest, count,
            seconds);
}

void relink(const Lists& codes, const std::int32_t* numbers, int count, cudaStream_t stream) {
  const dim3 blocks(count, std::clamp(ceil_div(codes.longest, 4 * threads), 1, 64));
  relink_kernel<<<blocks, threads, 0, stream>>>(codes, numbers);
  check_launch("linking codes to their rows");
}

void find_homes(const Lists& codes, std::int64_t* addresses, std::int64_t queries, int depth,
                int most, int* slots, cudaStream_t stream) {
  launch_in({stream}, "finding the rows of codes", homes_kernel, {queries, threads}, codes,
            addresses, depth, most, slots);
}

}  // namespace halfnn::kernels::gpu
