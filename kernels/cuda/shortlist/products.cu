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
  Chunk chunk = own_chunk({stage_vector(from, queries), queries});
  const float multiplier =
      frame.query_multiplier(frame.metric == Metric::l2 ? 0 : block_squares(chunk));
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

  /// What turns the block's sums into products and scores.
  struct Terms {
    float units[queries];
    alignas(16) float biases[centroids];
  };
};

/// Two blocks share a multiprocessor, so that one multiplies while the other writes.
using Wide = Shape<4, 2, 2, 4>;
using Narrow = Shape<1, 4, 1, 5>;

/// Returns where a piece of a staged row lies. Eight rows' pieces then fall in different banks.
__device__ int swizzled(int row, int piece) {
  return row * pieces_per_slab + (piece ^ (row / 2 % 4));
}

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

/// Copies the slabs of a block's queries and centroids to shared memory, in order. The sums of a
/// row past the end of either are never used. Such a centroid repeats the last, and such a query is
/// skipped.
template <class Block>
class SlabStream {
  static constexpr int copies = Block::stage_pieces / Block::threads;
  static constexpr int rows_per_copy = Block::threads / pieces_per_slab;

 public:
  __device__ SlabStream(const Rows& queries, std::int64_t first_query, const CentroidTable& table,
                        int first_centroid) {
    const int stride = padded_dim(table.dim) * sizeof(Half);
    const int piece = threadIdx.x % pieces_per_slab;
    left_ = stride - piece * static_cast<int>(sizeof(uint4));
    queries_left_ = static_cast<int>(queries.count - first_query) - threadIdx.x / pieces_per_slab;
    to_ = in_register(dynamic_memory + swizzled(threadIdx.x / pieces_per_slab, piece));
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      const int row = i * rows_per_copy + threadIdx.x / pieces_per_slab;
      const std::int64_t centroid =
          min(first_centroid + centroid_in(row - Block::queries), table.count - 1);
      const std::byte* start = i * rows_per_copy < Block::queries
                                   ? queries.data + (first_query + row) * stride
                                   : table.rows.halves + centroid * stride;
      from_[i] = reinterpret_cast<const uint4*>(start) + piece;
    }
  }

  /// Starts copying the next slab, if there is one, to a stage.
  __device__ void request(int stage) {
#pragma unroll
    for (int i = 0; i < copies; ++i) {
      uint4* to = to_ + stage * Block::stage_pieces + i * Block::threads;
      const bool is_present =
          i * rows_per_copy >= Block::queries || i * rows_per_copy < queries_left_;
      if (left_ > 0 && is_present) __pipeline_memcpy_async(to, from_[i], sizeof(uint4));
      from_[i] += pieces_per_slab;
    }
    __pipeline_commit();
    left_ -= slab_bytes;
  }

 private:
  const uint4* from_[copies];
  uint4* to_;
  int queries_left_;  ///< The queries from this thread's first row on.
  int left_;          ///< The bytes from this thread's next piece to the end of a row.
};

template <class Block>
using Sums = float[Block::bands][warp_octets][4];

/// A warp's operands for the first or the second half of a slab.
template <class Block>
struct Fragments {
  const uint4* own_queries;
  const uint4* own_centroids;
  uint4 queries[Block::bands];
  uint4 centroids[warp_octets / 2];

  __device__ explicit Fragments(int half) {
    const int query = warp_id() / Block::across * Block::bands * 16 + lane_id() % 16;
    const int centroid = Block::queries + warp_id() % Block::across * warp_centroids +
                         lane_id() / 16 * octet + lane_id() % octet;
    own_queries = in_register(dynamic_memory + swizzled(query, 2 * half + lane_id() / 16));
    own_centroids =
        in_register(dynamic_memory + swizzled(centroid, 2 * half + lane_id() / octet % 2));
  }

  __device__ void load(int stage) {
#pragma unroll
    for (int b = 0; b < Block::bands; ++b) {
      queries[b] =
          load_matrices(own_queries + stage * Block::stage_pieces + b * 16 * pieces_per_slab);
    }
#pragma unroll
    for (int i = 0; i < warp_octets / 2; ++i) {
      centroids[i] =
          load_matrices(own_centroids + stage * Block::stage_pieces + i * 16 * pieces_per_slab);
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

/// Each of the four lanes of a row has one value for each run. Lane i gets the lowest for run i.
__device__ float lowest_of_own_run(float (&values)[4]) {
#pragma unroll
  for (int kept = 2; kept >= 1; kept /= 2) {
    const bool keeps_upper = (lane_id() & kept) != 0;
#pragma unroll
    for (int i = 0; i < kept; ++i) {
      const float given =
          __shfl_xor_sync(all_lanes, keeps_upper ? values[i] : values[kept + i], kept);
      values[i] = fminf(keeps_upper ? values[kept + i] : values[i], given);
    }
  }
  return values[0];
}

/// Writes a warp's products, and the lowest score of each 16 centroids.
template <class Block>
__device__ void write_products(const Sums<Block>& sums, const typename Block::Terms& terms,
                               const Shortlist& shortlist, std::int64_t first_query,
                               int first_centroid) {
  const int own_centroid = warp_id() % Block::across * warp_centroids;
  const int own_query = warp_id() / Block::across * Block::bands * 16 + fragment_row();
  if (first_centroid + own_centroid >= shortlist.pitch) return;
  const auto* biases =
      reinterpret_cast<const float4*>(terms.biases + own_centroid) + fragment_quarter();
#pragma unroll
  for (int row = 0; row < 2 * Block::bands; ++row) {
    const std::int64_t query = first_query + own_query + row * octet;
    const bool is_present = query < shortlist.halves.count;
    const std::int64_t at = query * shortlist.pitch + first_centroid + own_centroid;
    const float unit = terms.units[own_query + row * octet];
    float lowest[4];
#pragma unroll
    for (int run = 0; run < 4; ++run) {
      const auto product = [&](int i) {
        return unit * sums[row / 2][2 * run + i / 2][row % 2 * 2 + i % 2];
      };
      const float4 four{product(0), product(1), product(2), product(3)};
      const float4 scores = rough_scores(four, biases[4 * run]);
      lowest[run] = fminf(fminf(scores.x, scores.y), fminf(scores.z, scores.w));
      if (is_present)
        reinterpret_cast<float4*>(shortlist.products + at)[4 * run + fragment_quarter()] = four;
    }
    const float own = fminf(lowest_of_own_run(lowest), INFINITY);
    if (is_present)
      shortlist.minima[at / Shortlist::group + fragment_quarter()] = ordered_bits(own);
  }
}

template <class Block>
__global__ __launch_bounds__(Block::threads,
                             2) void product_kernel(const __grid_constant__ Shortlist shortlist,
                                                    const __grid_constant__ CentroidTable table) {
  __shared__ typename Block::Terms terms;
  const int first_centroid =
      blockIdx.x % ceil_div(shortlist.pitch, Block::centroids) * Block::centroids;
  const std::int64_t first_query =
      std::int64_t{blockIdx.x / ceil_div(shortlist.pitch, Block::centroids)} * Block::queries;
  const int steps = padded_dim(table.dim) / 16;
  SlabStream<Block> stream(shortlist.halves, first_query, table, first_centroid);
  Fragments<Block> even(0);
  Fragments<Block> odd(1);
  take_turn();
#pragma unroll
  for (int stage = 0; stage < Block::stages - 1; ++stage) stream.request(stage);
  if (threadIdx.x < Block::queries) {
    terms.units[threadIdx.x] =
        shortlist.halvings[min(first_query + threadIdx.x, shortlist.halves.count - 1)].unit;
  }
  if (const int centroid = first_centroid + threadIdx.x; threadIdx.x < Block::centroids) {
    terms.biases[threadIdx.x] =
        centroid < table.count ? table.rows.squares[centroid] + start_of(table, centroid) : NAN;
  }

  // Each half of a slab is loaded into registers while the one before it is multiplied.
  Sums<Block> sums = {};
  __pipeline_wait_prior(Block::stages - 2);
  __syncthreads();
  even.load(0);
#pragma unroll 1
  for (int first = 0; first < steps / 2; first += Block::stages) {
#pragma unroll
    for (int stage = 0; stage < Block::stages; ++stage) {
      if (first + stage >= steps / 2) break;
      odd.load(stage);
      stream.request((stage + Block::stages - 1) % Block::stages);
      even.multiply(sums);
      __pipeline_wait_prior(Block::stages - 2);
      __syncthreads();
      even.load((stage + 1) % Block::stages);
      odd.multiply(sums);
    }
  }
  if (steps % 2 != 0) even.multiply(sums);
  write_products<Block>(sums, terms, shortlist, first_query, first_centroid);
}

template <class Block>
std::int64_t blocks_for(const Shortlist& shortlist) {
  return ceil_div(shortlist.halves.count, Block::queries) *
         ceil_div(shortlist.pitch, Block::centroids);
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
  if (blocks_for<Wide>(used) < multiprocessors) {
    return launch_in(chain, doing, product_kernel<Narrow>,
                     {blocks_for<Narrow>(used), Narrow::threads, Narrow::shared_bytes}, used,
                     table);
  }
  reserve_shared_memory(product_kernel<Wide>, Wide::shared_bytes);
  launch_in(chain, doing, product_kernel<Wide>,
            {blocks_for<Wide>(used), Wide::threads, Wide::shared_bytes}, used, table);
}

}  // namespace halfnn::kernels::gpu
