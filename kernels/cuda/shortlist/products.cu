// Rounds queries to half, and multiplies them by every centroid on tensor cores.
//
// A block walks the columns a slab at a time, through a ring of stages in shared memory. Every
// shape of block adds the columns in one order, so a product does not depend on the batch.
#include <cuda_pipeline_primitives.h>

#include "cuda/shortlist/choice.cuh"
#include "cuda/shortlist/vector.cuh"

namespace halfnn::kernels::gpu {
namespace {

__global__ __launch_bounds__(most_vector_threads) void halve_kernel(
    Arriving from, const __grid_constant__ Rows queries, Frame frame,
    const __grid_constant__ Shortlist shortlist) {
  take_turn();
  const PlainVector query{stage_vector(from, queries), queries};
  const float multiplier =
      frame.query_multiplier(frame.metric == Metric::l2 ? 0 : block_squares_of(query));
  Chunk chunk = own_chunk(query);
  frame_own_chunk(chunk, queries.dim, multiplier, frame.query_offsets);
  halve(chunk, multiplier, shortlist);
}

constexpr int warp_centroids = 64;
constexpr int warp_octets = warp_centroids / octet;
constexpr int pieces_per_slab = slab_bytes / sizeof(uint4);

/// Each warp takes `Bands` times 16 queries against 64 centroids.
template <int Bands, int WarpsDown, int WarpsAcross, int Stages>
struct Shape {
  static constexpr int bands = Bands;
  static constexpr int across = WarpsAcross;
  static constexpr int stages = Stages;
  static constexpr int threads = WarpsDown * WarpsAcross * warp_size;
  static constexpr int queries = WarpsDown * Bands * 16;
  static constexpr int centroids = WarpsAcross * warp_centroids;
  static constexpr int stage_pieces = (queries + centroids) * pieces_per_slab;
  static constexpr int shared_bytes = Stages * stage_pieces * sizeof(uint4);
};

using Wide = Shape<4, 2, 4, 4>;
using Narrow = Shape<1, 4, 1, 6>;

/// Returns where a piece of a staged row lies. Eight rows' pieces then fall in different banks.
__device__ int swizzled(int row, int piece) { return row * pieces_per_slab + (piece ^ (row / 2 % 4)); }

/// Returns the centroid that a staged row holds. A lane's sums then belong to runs of four
/// centroids, and the four lanes of a row write 64 consecutive bytes.
__device__ int centroid_in(int row) { return (row & ~14) | (row & 6) << 1 | (row & 8) >> 2; }

/// Loads four matrices of 8 x 8 halves, each row of which lies at one lane's address.
__device__ uint4 load_matrices(const uint4* row) {
  uint4 four;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(four.x), "=r"(four.y), "=r"(four.z), "=r"(four.w)
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)))
               : "memory");
  return four;
}

/// Copies the slabs of a block's queries and centroids to shared memory. A row past the end of
/// either is not copied, and its sums are never used.
template <class Block>
class SlabStream {
  static constexpr int copies = Block::stage_pieces / Block::threads;
  static constexpr int rows_per_copy = Block::threads / pieces_per_slab;

 public:
  __device__ SlabStream(const Rows& queries, std::int64_t first_query, const CentroidTable& table,
                        int first_centroid)
      : stride_(static_cast<int>(queries.stride())) {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      const int row = i * rows_per_copy + threadIdx.x / pieces_per_slab;
      if (i * rows_per_copy < Block::queries) {
        rows_[i] = first_query + row < queries.count ? queries.row(first_query + row) : nullptr;
      } else {
        const std::int64_t centroid = first_centroid + centroid_in(row - Block::queries);
        rows_[i] = centroid < table.count ? table.rows.halves + centroid * stride_ : nullptr;
      }
    }
  }

  __device__ void request(int slab) const {
    const int piece = threadIdx.x % pieces_per_slab;
    const int offset = slab * slab_bytes + piece * sizeof(uint4);
    uint4* to = stage(slab) + swizzled(threadIdx.x / pieces_per_slab, piece);
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      if (offset < stride_ && rows_[i] != nullptr) {
        __pipeline_memcpy_async(to + i * Block::threads, rows_[i] + offset, sizeof(uint4));
      }
    }
    __pipeline_commit();
  }

  __device__ static uint4* stage(int slab) {
    return dynamic_memory + slab % Block::stages * Block::stage_pieces;
  }

 private:
  const std::byte* rows_[copies];
  int stride_;
};

template <class Block>
using Sums = float[Block::bands][warp_octets][4];

/// A warp's operands for 16 columns.
template <class Block>
struct Fragments {
  uint4 queries[Block::bands];
  uint4 centroids[warp_octets / 2];

  __device__ void load(int slab, int half) {
    const uint4* stage = SlabStream<Block>::stage(slab);
    const int query = warp_id() / Block::across * Block::bands * 16 + lane_id() % 16;
    const int centroid = Block::queries + warp_id() % Block::across * warp_centroids +
                         lane_id() / 16 * octet + lane_id() % octet;
    const uint4* own_queries = stage + swizzled(query, 2 * half + lane_id() / 16);
    const uint4* own_centroids = stage + swizzled(centroid, 2 * half + lane_id() / octet % 2);
#pragma unroll
    for (int b = 0; b < Block::bands; ++b) {
      queries[b] = load_matrices(own_queries + b * 16 * pieces_per_slab);
    }
#pragma unroll
    for (int i = 0; i < warp_octets / 2; ++i) {
      centroids[i] = load_matrices(own_centroids + i * 16 * pieces_per_slab);
    }
  }

  __device__ void multiply(Sums<Block>& sums) const {
#pragma unroll
    for (int i = 0; i < warp_octets / 2; ++i) {
#pragma unroll
      for (int b = 0; b < Block::bands; ++b) {
        Traits<Half>::multiply(sums[b][2 * i], queries[b], {centroids[i].x, centroids[i].y});
        Traits<Half>::multiply(sums[b][2 * i + 1], queries[b], {centroids[i].z, centroids[i].w});
      }
    }
  }
};

/// Writes a warp's products, and the lowest score of each lane's 16 centroids.
template <class Block>
__device__ void write_products(const Sums<Block>& sums, const Shortlist& shortlist,
                               std::int64_t first_query, const CentroidTable& table,
                               int first_centroid) {
  const int own = first_centroid + 4 * fragment_quarter();
  float biases[Shortlist::group];
#pragma unroll
  for (int i = 0; i < Shortlist::group; ++i) {
    const int centroid = own + i / 4 * 16 + i % 4;
    biases[i] = centroid < table.count ? score_bias(table, centroid) : NAN;
  }
#pragma unroll
  for (int row = 0; row < 2 * Block::bands; ++row) {
    const std::int64_t query = first_query + row * octet + fragment_row();
    if (query >= shortlist.halves.count) break;
    const float unit = shortlist.halvings[query].unit;
    float lowest = INFINITY;
#pragma unroll
    for (int run = 0; run < 4; ++run) {
      float four[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        four[i] = unit * sums[row / 2][2 * run + i / 2][row % 2 * 2 + i % 2];
        lowest = fminf(lowest, rough_score(four[i], biases[4 * run + i]));
      }
      *reinterpret_cast<float4*>(shortlist.products + query * shortlist.pitch + own + 16 * run) = {
          four[0], four[1], four[2], four[3]};
    }
    shortlist.minima[(query * shortlist.pitch + first_centroid) / Shortlist::group +
                     fragment_quarter()] = ordered_bits(lowest);
  }
}

template <class Block>
__global__ __launch_bounds__(Block::threads) void product_kernel(
    const __grid_constant__ Shortlist shortlist, const __grid_constant__ CentroidTable table) {
  const int blocks_across = ceil_div(shortlist.pitch, Block::centroids);
  const int first_centroid = blockIdx.x % blocks_across * Block::centroids;
  const std::int64_t first_query = std::int64_t{blockIdx.x / blocks_across} * Block::queries;
  const int steps = padded_dim(table.dim) / 16;
  const SlabStream<Block> stream(shortlist.halves, first_query, table, first_centroid);
  take_turn();
  for (int slab = 0; slab < Block::stages - 1; ++slab) stream.request(slab);

  // Each half of a slab is loaded into registers while the one before it is multiplied.
  Sums<Block> sums = {};
  Fragments<Block> even;
  Fragments<Block> odd;
  __pipeline_wait_prior(Block::stages - 2);
  __syncthreads();
  even.load(0, 0);
#pragma unroll 1
  for (int slab = 0; slab < steps / 2; ++slab) {
    odd.load(slab, 1);
    stream.request(slab + Block::stages - 1);
    even.multiply(sums);
    __pipeline_wait_prior(Block::stages - 2);
    __syncthreads();
    even.load(slab + 1, 0);
    odd.multiply(sums);
  }
  if (steps % 2 != 0) even.multiply(sums);

  const int own_centroid = first_centroid + warp_id() % Block::across * warp_centroids;
  if (own_centroid >= shortlist.pitch) return;
  write_products<Block>(sums, shortlist, first_query + warp_id() / Block::across * Block::bands * 16,
                        table, own_centroid);
}

template <class Block>
std::int64_t blocks_for(const Shortlist& shortlist) {
  return ceil_div(shortlist.halves.count, Block::queries) * ceil_div(shortlist.pitch, Block::centroids);
}

}  // namespace

void halve_queries(Arriving from, Rows queries, Frame frame, const Shortlist& shortlist,
                   Chain chain) {
  launch_on_vectors(chain, "rounding queries", halve_kernel, queries.count, padded_dim(queries.dim),
                    from, queries, frame, shortlist);
}

void multiply_centroids(const Shortlist& shortlist, std::int64_t queries,
                        const CentroidTable& table, int multiprocessors, Chain chain) {
  constexpr std::string_view doing = "scoring centroids";
  Shortlist used = shortlist;
  used.halves.count = queries;
  if (2 * blocks_for<Wide>(used) < multiprocessors) {
    return launch_in(chain, doing, product_kernel<Narrow>,
                     {blocks_for<Narrow>(used), Narrow::threads, Narrow::shared_bytes}, used, table);
  }
  reserve_shared_memory(product_kernel<Wide>, Wide::shared_bytes);
  launch_in(chain, doing, product_kernel<Wide>,
            {blocks_for<Wide>(used), Wide::threads, Wide::shared_bytes}, used, table);
}

}  // namespace halfnn::kernels::gpu
