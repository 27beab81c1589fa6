// The steps of assigning rows that come before and after the scoring.
#include "cuda/device/query.cuh"
#include "cuda/edit/centroids.hpp"
#include "cuda/runtime/calls.hpp"
#include "halfnn/scorer.cuh"

namespace halfnn::kernels::gpu {
namespace {

constexpr int threads = 256;

unsigned blocks_for(std::int64_t count) { return static_cast<unsigned>(ceil_div(count, threads)); }

__device__ const __half2* pairs_of(const CentroidTable& table, std::int64_t centroid) {
  return static_cast<const __half2*>(table.pairs) + centroid;
}

__device__ float multiplier_of(const QueryFacts* facts, const Frame& frame, std::int64_t row) {
  return facts == nullptr ? frame.scale : facts[row].multiplier;
}

/// Rounds the centroids to half and transposes them, with one thread for each half2 of the table.
__global__ void pack_kernel(const float* values, CentroidTable table) {
  const std::int64_t centroid = thread_in_grid() % table.pitch();
  const std::int64_t column = thread_in_grid() / table.pitch() * 2;
  const auto value = [&](std::int64_t d) {
    return centroid < table.count && d < table.dim ? values[centroid * table.dim + d] : 0;
  };
  static_cast<std::uint32_t*>(const_cast<void*>(table.pairs))[thread_in_grid()] =
      Traits<Half>::operand({value(column), value(column + 1)});
}

/// Copies the table to rows of halves and computes their biases, with one warp for each centroid.
__global__ void unpack_kernel(CentroidTable table, PlainCentroids plain) {
  const std::int64_t centroid = thread_in_grid() / warp_size;
  auto* row = reinterpret_cast<__half2*>(plain.rows.row(centroid));
  float squares = 0;
  for (std::int64_t i = lane_id(); i < padded_dim(table.dim) / 2; i += warp_size) {
    row[i] = pairs_of(table, centroid)[i * table.pitch()];
    squares = device::add_squared_difference(squares, {0, 0}, row[i]);
  }
  squares = lanes_sum(squares);
  if (lane_id() == 0) plain.biases[centroid] = centroid < table.count ? -squares / 2 : -FLT_MAX / 2;
}

/// Frames the rows, rounds them to half and records the error, with eight lanes for each row.
__global__ void round_kernel(Rows rows, const QueryFacts* facts, Frame frame, Rows halves,
                             Rounding* roundings) {
  const std::int64_t row = thread_in_grid() / lanes_per_row;
  const bool present = row < rows.count;
  float squares = 0;
  float errors = 0;
  for_each_chunk(PlainVector{present ? rows.row(row) : nullptr, rows}, [&](Chunk chunk, int first) {
    frame_chunk(chunk, multiplier_of(facts, frame, row), frame.offsets + first);
    write_operands(chunk, halves, row, first);
#pragma unroll
    for (const float value : chunk.values) {
      // The error is infinite for a value beyond half's range, which makes the row doubtful.
      const float error = value - __half2float(__float2half_rn(value));
      squares = fmaf(value, value, squares);
      errors = fmaf(error, error, errors);
    }
  });
  const Rounding own{sqrtf(lanes_sum<lanes_per_row>(squares)),
                     sqrtf(lanes_sum<lanes_per_row>(errors))};
  if (present && part_of_row() == 0) roundings[row] = own;
}

/// Returns the most by which the best tensor-core score can lead that of the centroid which the
/// scorer would choose. docs/precision.md derives it.
__device__ float margin_of(const Standing& standing, const Rounding& row, float bias, int dim) {
  const float summing = (dim + 64) * 0x1p-21F;
  const auto arithmetic = [&](float longest) {
    return (2 * summing * row.length + (summing / 4 + 0x1p-15F) * longest) * longest + 0x1p-60F;
  };
  const float own_length = sqrtf(-2 * bias);
  const float slack = row.error * own_length + arithmetic(row.length + own_length);
  const float distance = sqrtf(fmaxf(0, row.length * row.length - 2 * standing.best) + 2 * slack);
  return 1.01F * (2 * row.error * distance + arithmetic(row.length + distance));
}

/// Accepts a row's best centroid if it leads by more than the margin, and otherwise adds the row to
/// the doubts. Each thread takes one row.
__global__ void judge_kernel(const Standing* standings, const Rounding* roundings,
                             PlainCentroids plain, std::int64_t first, std::int64_t count,
                             std::uint64_t* keys, Doubts doubts) {
  const std::int64_t i = thread_in_grid();
  if (i >= count) return;
  const Standing standing = standings[i];
  const bool clear = standing.best - standing.second >
                     margin_of(standing, roundings[i], plain.biases[standing.list], plain.rows.dim);
  keys[first + i] = clear ? probe_key(0, standing.list) : ~0ULL;
  if (!clear) doubts.rows[atomicAdd(doubts.count, 1)] = static_cast<int>(first + i);
}

/// Computes a row's score for one centroid in a single thread, summed as the scorer sums it.
__device__ float score_of(const Rows& rows, std::int64_t row, float multiplier,
                          const CentroidTable& table, int list) {
  float sum = 0;
  const __half2* pair = pairs_of(table, list);
  for (int first = 0; first < rows.dim; first += chunk_elements) {
    Chunk chunk = load_chunk(rows.row(row), rows.element, first);
    frame_chunk(chunk, multiplier, table.frame.offsets + first);
#pragma unroll
    for (int i = 0; i < chunk_elements; i += 2, pair += table.pitch()) {
      sum = device::add_squared_difference(sum, {chunk.values[i], chunk.values[i + 1]}, *pair);
    }
  }
  return sum;
}

/// Labels the rows and updates their lists' sizes, members and reaches, with one thread for each
/// row.
__global__ void label_kernel(const std::uint64_t* keys, Rows rows, const QueryFacts* facts,
                             CentroidTable table, Census census) {
  const std::int64_t i = thread_in_grid();
  if (i >= rows.count) return;
  const int list = census.labels[i] = list_of(keys[i]);
  if (census.sizes != nullptr) atomicAdd(census.sizes + list, 1);
  if (census.members != nullptr) {
    atomicMin(census.members + list, member_key(i, census.first_member, rows.count));
  }
  if (census.reaches == nullptr) return;
  // Floats that are not negative are ordered as their bits are.
  const float score = score_of(rows, i, multiplier_of(facts, table.frame, i), table, list);
  atomicMax(reinterpret_cast<int*>(census.reaches + list), __float_as_int(score));
}

/// Adds each framed row to its list's fixed-point sums, with one warp for each row.
template <class T>
__global__ void sum_kernel(Rows rows, const QueryFacts* facts, Frame frame, Census census) {
  const std::int64_t row = thread_in_grid() / warp_size;
  if (row >= rows.count) return;
  const auto* values = reinterpret_cast<const typename Traits<T>::Scalar*>(rows.row(row));
  const float multiplier = multiplier_of(facts, frame, row);
  auto* sums = reinterpret_cast<unsigned long long*>(census.sums) +
               std::int64_t{census.labels[row]} * rows.dim;
  for (int d = lane_id(); d < rows.dim; d += warp_size) {
    const float framed = fmaf(Traits<T>::scalar(values[d]), multiplier, frame.offsets[d]);
    atomicAdd(sums + d,
              __float2ll_rz(fminf(fmaxf(framed, -largest_half), largest_half) / sum_unit));
  }
}

/// Turns the sums into means, with one thread for each column of each centroid.
__global__ void mean_kernel(CentroidTable table, Census census) {
  const std::int64_t i = thread_in_grid();
  if (i / table.dim >= table.count) return;
  census.means[i] = mean_of(census.sums[i], census.sizes[i / table.dim]);
}

}  // namespace

void pack_centroids(const float* values, CentroidTable table, cudaStream_t stream) {
  static_assert(CentroidTable::tile * chunk_elements / 2 % threads == 0);
  pack_kernel<<<blocks_for(std::int64_t{table.pitch()} * padded_dim(table.dim) / 2), threads, 0,
                stream>>>(values, table);
  check_launch("packing centroids");
}

void unpack_centroids(CentroidTable table, PlainCentroids plain, cudaStream_t stream) {
  unpack_kernel<<<blocks_for(table.pitch() * warp_size), threads, 0, stream>>>(table, plain);
  check_launch("unpacking centroids");
}

void round_rows(Rows rows, const QueryFacts* facts, Frame frame, Rows halves, Rounding* roundings,
                cudaStream_t stream) {
  round_kernel<<<blocks_for(rows.count * lanes_per_row), threads, 0, stream>>>(rows, facts, frame,
                                                                               halves, roundings);
  check_launch("rounding rows");
}

void judge_standings(const Standing* standings, const Rounding* roundings, PlainCentroids plain,
                     std::int64_t first, std::int64_t count, std::uint64_t* keys, Doubts doubts,
                     cudaStream_t stream) {
  judge_kernel<<<blocks_for(count), threads, 0, stream>>>(standings, roundings, plain, first, count,
                                                          keys, doubts);
  check_launch("assigning rows");
}

void take_census(const std::uint64_t* keys, Rows rows, const QueryFacts* facts, CentroidTable table,
                 Census census, cudaStream_t stream) {
  label_kernel<<<blocks_for(rows.count), threads, 0, stream>>>(keys, rows, facts, table, census);
  check_launch("labelling rows");
  if (census.means == nullptr) return;
  visit(rows.element, [&]<class T>(T) {
    sum_kernel<T><<<blocks_for(rows.count * warp_size), threads, 0, stream>>>(rows, facts,
                                                                              table.frame, census);
  });
  check_launch("summing rows");
  mean_kernel<<<blocks_for(std::int64_t{table.count} * table.dim), threads, 0, stream>>>(table,
                                                                                         census);
  check_launch("averaging rows");
}

}  // namespace halfnn::kernels::gpu
