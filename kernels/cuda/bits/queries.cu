#include "cuda/bits/queries.hpp"
#include "cuda/bits/rotation.cuh"

namespace halfnn::kernels::gpu {
namespace {

/// This thread's levels. Word i holds the coarse levels of columns i and 8 + i in its low bytes,
/// and their fine levels in its high ones.
struct Levels {
  std::uint32_t words[chunk_elements / 2] = {};

  __device__ void set(int column, int rounding, int level) {
    words[column % 8] |= (level & 0xffU) << (16 * rounding + column / 8 * 8);
  }

  /// Every lane of the warp must call this.
  __device__ void write(const BitQueries& queries) const {
    if (queries.bytes != nullptr) write_bytes(queries);
    const int word = threadIdx.x / 2;
    if (word >= 4 * queries.blocks) return;
    auto* own = reinterpret_cast<std::uint16_t*>(queries.planes_of(2 * std::int64_t{blockIdx.x})) +
                threadIdx.x % 2;
    const int per_four = 2 * coarse_planes * 4 * queries.blocks;
#pragma unroll
    for (int plane = 0; plane < fine_planes; ++plane) {
      std::uint32_t both = 0;
#pragma unroll
      for (int i = 0; i < 8; ++i) both |= (words[i] >> plane & 0x01010101U) << i;
      std::uint16_t* to = own + plane / 4 * per_four + 2 * queries.place_in_planes(word, plane % 4);
      to[0] = static_cast<std::uint16_t>(both);
      to[2 * per_four] = static_cast<std::uint16_t>(both >> 16U);
    }
  }

  /// A thread and its neighbour share 32 columns, and each writes half of their bytes.
  __device__ void write_bytes(const BitQueries& queries) const {
    const int width = 32 * queries.words;
    const bool is_odd = threadIdx.x % 2 != 0;
    std::uint32_t coarse[4];
    std::uint32_t fine[4];
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t given = __shfl_xor_sync(all_lanes, is_odd ? words[i] : words[4 + i], 1);
      const std::uint32_t low = is_odd ? given : words[i];
      const std::uint32_t high = is_odd ? words[4 + i] : given;
      coarse[i] = __byte_perm(low, high, 0x5410);
      fine[i] = __byte_perm(low, high, 0x7632);
    }
    if (own_column() >= width) return;
    auto* bytes = reinterpret_cast<uint4*>(queries.bytes + std::int64_t{blockIdx.x} * 2 * width);
    bytes[threadIdx.x] = {coarse[0], coarse[1], coarse[2], coarse[3]};
    bytes[width / sizeof(uint4) + threadIdx.x] = {fine[0], fine[1], fine[2], fine[3]};
  }
};

/// Rounds a rotated query both ways. Each gain makes the levels' product with the query equal to
/// its squared length, as a code's does.
__device__ Levels round_rotated(const Chunk& chunk, float squares, const Estimator& estimator) {
  const BitCode& code = estimator.lists.encoding.bit_code();
  float largest = 0;
#pragma unroll
  for (const float value : chunk.values) largest = fmaxf(largest, fabsf(value));
  const float steps[] = {
      BitCode::step_for(coarse_planes) * sqrtf(squares / static_cast<float>(code.width)),
      across_warps(__int_as_float(lanes_max(__float_as_int(largest))), [](float a, float b) {
        return fmaxf(a, b);
      }) / 127};
  constexpr float rounder = 0x1.8p23F;  // Floats of this size have no fraction.
  Levels levels;
#pragma unroll
  for (int rounding = 0; rounding < 2; ++rounding) {
    const float per_step = steps[rounding] > FLT_MIN ? 1 / steps[rounding] : 0;
    float product = 0;
    int total = 0;
#pragma unroll
    for (int i = 0; i < chunk_elements; ++i) {
      float shifted = fmaf(chunk.values[i], per_step, rounder);
      if (rounding == 0) shifted = fminf(fmaxf(shifted, rounder - 8), rounder + 7);
      product = fmaf(shifted - rounder, chunk.values[i], product);
      const int level = __float_as_int(shifted) - __float_as_int(rounder);
      total += level;
      levels.set(i, rounding, level);
    }
    product = block_sum(product);
    total = block_sum(total);
    const float gain = product > 0 ? squares / product : 0;
    const float factor = estimator.lists.frame.metric == Metric::ip ? -gain : -2 * gain;
    const float middle = static_cast<float>((1 << code.bits) - 1) / 2;
    if (threadIdx.x == 0) {
      estimator.queries.scalings[2 * blockIdx.x + rounding] = {
          factor, -factor * middle * static_cast<float>(total)};
    }
  }
  return levels;
}

/// Gives a set bit the level 1, and a clear one -1. A row then differs from the query in as many
/// bits as the query has set, less its sum.
__device__ Levels levels_of_bits(const PlainVector& query, const Estimator& estimator) {
  const unsigned bits =
      2 * threadIdx.x < query.dim() ? packed_chunk(query.data, query.like.element, threadIdx.x) : 0;
  Levels levels;
#pragma unroll
  for (int i = 0; i < chunk_elements && 2 * threadIdx.x < query.dim(); ++i)
    levels.set(i, 0, (bits >> i & 1U) != 0 ? 1 : -1);
  const auto set = static_cast<float>(block_sum(__popc(bits)));
  if (threadIdx.x == 0) estimator.queries.scalings[2 * blockIdx.x] = {-1, set};
  return levels;
}

__global__ __launch_bounds__(most_vector_threads) void admit_kernel(
    Arriving from, const __grid_constant__ Rows queries,
    const __grid_constant__ Estimator estimator, bool in_integers, QueryFacts* facts,
    Signals* signals, Tally* tallies) {
  take_turn();
  for (std::int64_t i = thread_in_grid(); tallies != nullptr && i < tallies_for(estimator.probed);
       i += gridDim.x * blockDim.x) {
    tallies[i] = {};
  }
  const Frame& frame = estimator.lists.frame;
  const bool is_packed = frame.metric == Metric::hamming;
  const PlainVector query{stage_vector(from, queries), queries};
  Chunk chunk = own_chunk(query);
  const double squares = block_squares(chunk);
  if (in_integers) {
#pragma unroll
    for (const float value : chunk.values)
      in_integers &= is_byte(value) && (!is_packed || value >= 0);
    in_integers = __syncthreads_or(!in_integers) == 0;
  }
  const float multiplier = frame.query_multiplier(squares);
  if (threadIdx.x == 0) {
    if (!isfinite(squares) || (is_packed && !in_integers)) signals->not_finite = 1;
    facts[blockIdx.x] = {.squares = squares, .multiplier = multiplier, .in_integers = in_integers};
  }
  if (is_packed) return levels_of_bits(query, estimator).write(estimator.queries);
  frame_own_chunk(chunk, queries.dim, multiplier, frame.query_offsets);
  const float framed_squares = halve(chunk, multiplier, estimator.shortlist);
  Rotation(estimator.lists.encoding.bit_code()).apply(chunk);
  round_rotated(chunk, framed_squares, estimator).write(estimator.queries);
}

}  // namespace

void admit_bit_queries(Arriving from, Rows queries, const Estimator& estimator, bool in_integers,
                       QueryFacts* facts, Signals* signals, Tally* tallies, Chain chain) {
  launch_on_vectors(chain, "admitting queries", admit_kernel, queries.count,
                    estimator.queries.blocks * BitCode::block, from, queries, estimator,
                    in_integers, facts, signals, tallies);
}

}  // namespace halfnn::kernels::gpu
