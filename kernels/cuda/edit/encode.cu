// The kernels that frame, quantise and encode vectors.
#include "cuda/device/query.cuh"
#include "cuda/edit/encode.hpp"
#include "cuda/runtime/calls.hpp"
#include "halfnn/scorer.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;
/// A thread keeps the sums of `group_words` codebook words at once, and the block stages
/// `panel_pairs` column pairs of those words together.
constexpr int group_words = 32;
constexpr int panel_pairs = 32;

unsigned blocks_for(const Rows& vectors) {
  return static_cast<unsigned>(ceil_div(vectors.count * lanes_per_row, threads));
}

/// The vector of this thread's team, brought into a frame and clamped so that sums stay finite.
class FramedVector {
 public:
  __device__ FramedVector(const Rows& vectors, const Frame& frame, bool query, float limit)
      : number(thread_in_grid() / lanes_per_row),
        data(number < vectors.count ? vectors.row(number) : nullptr),
        vectors_(vectors),
        offsets_(query ? frame.query_offsets : frame.offsets),
        limit_(limit) {
    const double squares = frame.metric == Metric::l2 ? 0 : squares_of(PlainVector{data, vectors});
    multiplier_ = query ? frame.query_multiplier(squares) : frame.row_multiplier(squares);
  }

  __device__ int dim() const { return vectors_.dim; }

  __device__ Chunk chunk(int first) const {
    Chunk chunk = load_chunk(data, vectors_.element, first);
    frame_chunk(chunk, multiplier_, offsets_ + first);
#pragma unroll
    for (float& value : chunk.values) value = fminf(fmaxf(value, -limit_), limit_);
    return chunk;
  }

  std::int64_t number;
  const std::byte* data;

 private:
  const Rows& vectors_;
  const float* offsets_;
  float limit_;
  float multiplier_;
};

/// Writes 8-bit codes. If `facts` is not null, the vectors are queries, and it receives the facts
/// of their codes.
__global__ void quantize_kernel(const __grid_constant__ Rows vectors, Quantizer quantizer,
                                Rows codes, QueryFacts* facts) {
  const FramedVector vector(vectors, quantizer.frame, facts != nullptr, largest_half);
  const auto rotated = [&](Chunk chunk, int first) {
    if (quantizer.block == 1) return chunk;
    flip_signs(chunk, first);
    hadamard(chunk, quantizer.block);
    return chunk;
  };
  float largest = 0;
  if (facts != nullptr && quantizer.frame.metric == Metric::ip) {
    for_each_chunk(vector, [&](const Chunk& framed, int first) {
      const Chunk chunk = rotated(framed, first);
#pragma unroll
      for (const float value : chunk.values) largest = fmaxf(largest, fabsf(value));
    });
    largest = across_lanes<lanes_per_row>(largest, [](float a, float b) { return fmaxf(a, b); });
  }
  const float gain = quantizer.gain_for(facts != nullptr, largest);
  int squares = 0;
  for_each_chunk(vector, [&](const Chunk& framed, int first) {
    Chunk chunk = rotated(framed, first);
#pragma unroll
    for (float& value : chunk.values) {
      value = Quantizer::rounded(value * gain);
      squares += static_cast<int>(value * value);
    }
    write_operands(chunk, codes, vector.number, first);
  });
  squares = lanes_sum<lanes_per_row>(squares);
  if (facts == nullptr || vector.data == nullptr || part_of_row() != 0) return;
  facts[vector.number] = {.squares = static_cast<double>(squares), .in_integers = true};
}

/// Writes the residuals transposed, with pair p of row i at `residuals[p * rows.count + i]`. That
/// coalesces the reads of `word_kernel`, which has one thread for each row.
__global__ void residual_kernel(const __grid_constant__ Rows rows, const std::int32_t* labels,
                                const __grid_constant__ Lists lists, float2* residuals) {
  const FramedVector row(rows, lists.frame, false, largest_half);
  for_each_chunk(row, [&](const Chunk& chunk, int first) {
    const auto* centre = reinterpret_cast<const __half2*>(centre_of(lists, labels[row.number]));
#pragma unroll
    for (int i = 0; i < chunk_elements / 2; ++i) {
      residuals[(first / 2 + i) * rows.count + row.number] =
          device::residual_pair(chunk.values, centre + first / 2, i);
    }
  });
}

/// Finds each row's nearest word in each subspace. Blocks go along the rows in x and across the
/// subspaces in y. A warp's lanes all read the same word at once.
__global__ __launch_bounds__(threads) void word_kernel(const float2* residuals, Codebook book,
                                                       Rows codes) {
  __shared__ FourCentroids panel[panel_pairs][group_words / 4];
  static_assert(sizeof(panel) == threads * sizeof(FourCentroids));
  const std::int64_t row = min(thread_in_grid(), codes.count - 1);
  const int last_pair = book.first_pair(blockIdx.y + 1);
  const int own_pair = threadIdx.x / (group_words / 4);
  const int own_four = threadIdx.x % (group_words / 4);
  float lowest = INFINITY;
  int nearest = 0;
  for (int group = 0; group < Codebook::words; group += group_words) {
    float sums[group_words] = {};
    for (int first = book.first_pair(blockIdx.y); first < last_pair; first += panel_pairs) {
      const int pairs = min(panel_pairs, last_pair - first);
      __syncthreads();
      if (own_pair < pairs) {
        panel[own_pair][own_four] = static_cast<const FourCentroids*>(
            book.table)[((first + own_pair) * Codebook::words + group) / 4 + own_four];
      }
      __syncthreads();
      for (int pair = 0; pair < pairs; ++pair) {
        const float2 residual = residuals[(first + pair) * codes.count + row];
#pragma unroll
        for (int word = 0; word < group_words; word += 4) {
          const FourCentroids four = panel[pair][word / 4];
#pragma unroll
          for (int i = 0; i < 4; ++i) {
            sums[word + i] =
                device::add_squared_difference(sums[word + i], residual, four.pairs[i]);
          }
        }
      }
    }
#pragma unroll
    for (int word = 0; word < group_words; ++word) {
      if (sums[word] < lowest) nearest = group + word;
      lowest = fminf(lowest, sums[word]);
    }
  }
  if (thread_in_grid() < codes.count) codes.row(row)[blockIdx.y] = static_cast<std::byte>(nearest);
}

}  // namespace

void quantize(Rows vectors, Quantizer quantizer, Rows codes, QueryFacts* facts,
              cudaStream_t stream) {
  quantize_kernel<<<blocks_for(vectors), threads, 0, stream>>>(vectors, quantizer, codes, facts);
  check_launch("quantising vectors");
}

void encode_rows(Rows rows, const std::int32_t* labels, const Lists& lists, float* residuals,
                 Rows codes, cudaStream_t stream) {
  auto* pairs = reinterpret_cast<float2*>(residuals);
  fill_bytes(codes.data, 0, codes.bytes(), stream);
  residual_kernel<<<blocks_for(rows), threads, 0, stream>>>(rows, labels, lists, pairs);
  check_launch("encoding rows");
  const dim3 blocks(ceil_div(rows.count, threads), lists.encoding.book().code_bytes);
  word_kernel<<<blocks, threads, 0, stream>>>(pairs, lists.encoding.book(), codes);
  check_launch("encoding rows");
}

}  // namespace halfnn::kernels::gpu
