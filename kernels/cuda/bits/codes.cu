#include "cuda/bits/codes.hpp"
#include "cuda/bits/rotation.cuh"

namespace halfnn::kernels::gpu {
namespace {

__device__ Chunk own_chunk_of_centre(const BitCode& code, int number) {
  if (own_column() >= code.width) return {};
  const float* centre = code.resident.centres + std::int64_t{number % code.centroids} * code.width;
  return load_chunk(reinterpret_cast<const std::byte*>(centre), Element::f32, own_column());
}

/// Encodes one row in each block.
__global__ __launch_bounds__(most_vector_threads) void encode_kernel(
    const __grid_constant__ Rows rows, const std::int32_t* labels, const std::int64_t* homes,
    const __grid_constant__ Lists lists, const __grid_constant__ Rows codes) {
  const BitCode& code = lists.encoding.bit_code();
  const Frame& frame = lists.frame;
  const PlainVector row{rows.row(blockIdx.x), rows};
  Chunk chunk = own_chunk(row);
  const double given_squares = frame.metric == Metric::cosine ? block_squares(chunk) : 1;
  frame_own_chunk(chunk, rows.dim, frame.row_multiplier(given_squares), frame.offsets);
  Rotation(code).apply(chunk);
  const Chunk centre = own_chunk_of_centre(code, labels[blockIdx.x]);
#pragma unroll
  for (int i = 0; i < chunk_elements; ++i) chunk.values[i] -= centre.values[i];

  const float squares = block_sum(squares_in(chunk));
  const float step = BitCode::step_for(code.bits) * sqrtf(squares / static_cast<float>(code.width));
  const float per_step = step > 0 ? 1 / step : 0;
  const auto half = static_cast<float>(1 << (code.bits - 1));
  // Plane p is bits 16p to 16p + 15.
  std::uint64_t planes = 0;
  float product = 0;
#pragma unroll
  for (int i = 0; i < chunk_elements; ++i) {
    const float level =
        fminf(fmaxf(floorf(fmaf(chunk.values[i], per_step, half)), 0), 2 * half - 1);
    product = fmaf(level + 0.5F - half, chunk.values[i], product);
    planes |= (static_cast<unsigned>(level) * 0x200040008001ULL & 0x1000100010001ULL) << i;
  }
  std::byte* own = codes.row(blockIdx.x);
  for (int plane = 0; plane < code.bits && own_column() < code.width; ++plane) {
    reinterpret_cast<std::uint16_t*>(own + plane * code.plane_bytes())[threadIdx.x] =
        static_cast<std::uint16_t>(planes >> 16 * plane);
  }
  product = block_sum(product);
  if (threadIdx.x != 0) return;
  // A zero row is as far from any query as a row at right angles to it.
  const float beyond = given_squares == 0 ? frame.scale * frame.scale : 0;
  *reinterpret_cast<BitCode::Tail*>(own + code.tail_offset()) = {
      product > 0 ? squares / product : 0, squares + beyond,
      homes == nullptr ? 0 : homes[blockIdx.x]};
}

/// Returns this thread's chunk of the row that a code stands for. That is its centroid, plus the
/// multiple of its levels that is nearest to the residual.
__device__ Chunk decoded(const Lists& lists, const std::byte* bytes, int number) {
  const BitCode& code = lists.encoding.bit_code();
  const BitCode::Tail tail = tail_of(code, bytes);
  Chunk chunk = own_column() < code.width ? centred_levels(code, bytes, own_column()) : Chunk{};
  const float level_squares = block_sum(squares_in(chunk));
  const float step = tail.gain > 0 ? tail.squares / tail.gain / level_squares : 0;
  const Chunk centre = own_chunk_of_centre(code, number);
#pragma unroll
  for (int i = 0; i < chunk_elements; ++i)
    chunk.values[i] = fmaf(step, chunk.values[i], centre.values[i]);
  Rotation(code).undo(chunk);
#pragma unroll
  for (int i = 0; i < chunk_elements; ++i) {
    const int column = own_column() + i;
    const float value = column < lists.dim ? chunk.values[i] - lists.frame.offsets[column] : 0;
    // The limits also replace the NaN that a damaged code may give.
    chunk.values[i] = fminf(fmaxf(value / lists.frame.scale, -FLT_MAX), FLT_MAX);
  }
  return chunk;
}

/// Makes a hit of the code at one address in each block.
__global__ __launch_bounds__(most_vector_threads) void decoded_hit_kernel(
    const __grid_constant__ Comparison comparison, const std::int64_t* addresses,
    Survivors survivors) {
  const Lists& lists = comparison.lists;
  const std::uint32_t query = blockIdx.x / survivors.capacity;
  const std::int64_t address = addresses[blockIdx.x];
  Hit hit{query, ~0U, -1};
  if (address >= 0) {
    const List& list = lists.table[list_in(address)];
    const Chunk chunk = decoded(lists, list.rows + place_in(address) * lists.stride(), list.number);
    __syncthreads();
    if (own_column() < lists.dim) reinterpret_cast<Chunk*>(dynamic_memory)[threadIdx.x] = chunk;
    __syncthreads();
    if (warp_id() != 0) return;
    const Rows floats{nullptr, Element::f32, 1, lists.dim};
    const auto* row =
        lane_id() < lanes_per_row ? reinterpret_cast<const std::byte*>(dynamic_memory) : nullptr;
    hit = {query, direct_key(comparison, query, PlainVector{row, floats}),
           list.ids[place_in(address)]};
  }
  if (threadIdx.x != 0) return;
  survivors.hits[blockIdx.x] = hit;
  survivors.counts[query] = survivors.capacity;
}

/// Each thread unpacks two bytes.
__global__ void unpack_kernel(Rows packed, Rows columns) {
  const int chunks = padded_dim(columns.dim) / chunk_elements;
  const std::int64_t row = thread_in_grid() / chunks;
  const auto chunk = static_cast<int>(thread_in_grid() % chunks);
  if (row >= packed.count) return;
  const unsigned bits = packed_chunk(packed.row(row), packed.element, chunk);
  const auto spread = [&](int nibble) {
    return (bits >> 4 * nibble & 0xfU) * 0x204081U & 0x1010101U;
  };
  reinterpret_cast<uint4*>(columns.row(row))[chunk] = {spread(0), spread(1), spread(2), spread(3)};
}

}  // namespace

void encode_bits(Rows rows, const std::int32_t* labels, const std::int64_t* homes,
                 const Lists& lists, Rows codes, cudaStream_t stream) {
  launch_on_vectors({stream}, "encoding rows", encode_kernel, rows.count, lists.planes().width,
                    rows, labels, homes, lists, codes);
}

void compute_decoded_hits(const Comparison& comparison, const std::int64_t* addresses,
                          Survivors survivors, cudaStream_t stream) {
  launch_on_vectors({stream}, "reranking rows", decoded_hit_kernel,
                    comparison.queries.count * survivors.capacity, comparison.lists.planes().width,
                    comparison, addresses, survivors);
}

void unpack_bits(Rows packed, Rows columns, cudaStream_t stream) {
  constexpr int threads = 256;
  launch_in({stream}, "unpacking bits", unpack_kernel,
            {ceil_div(columns.bytes() / chunk_elements, threads), threads}, packed, columns);
}

}  // namespace halfnn::kernels::gpu
