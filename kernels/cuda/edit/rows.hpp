// Brings a caller's rows into a GPU's memory, and checks them there.
#pragma once

#include <cstdint>

#include "cuda/runtime/calls.hpp"
#include "kernels/types.hpp"

namespace halfnn::kernels::gpu {

/// The architecture, such as 90, for which the code that the current device runs was compiled. It
/// is 0 if this library holds no code that the device can run.
int kernel_architecture();

/// The bytes of `dense` that `upload_rows` needs for `count` such rows.
constexpr std::int64_t dense_bytes(const Matrix& rows, std::int64_t count) {
  return rows.dim == padded_dim(rows.dim) ? 0 : count * rows.row_bytes();
}

/// Enqueues copying `from` into `to`. Rows that need padding pass through `dense`.
void upload_rows(Matrix from, std::byte* dense, Rows to, cudaStream_t stream);

/// Pads the rows that lie end to end in `dense`.
void pad_rows(const std::byte* dense, Rows to, cudaStream_t stream);

/// Lowers `*first` to the number of each row that DeviceMemory::first_misfit would report.
void find_misfit(Matrix rows, Element element, bool exactly, unsigned long long* first,
                 cudaStream_t stream);

/// Pads and converts the rows with these `numbers` or, if it is null, the first rows.
void convert_rows(Matrix from, const std::int64_t* numbers, Rows to, cudaStream_t stream);

void gather_bytes(const std::byte* const* from, std::int64_t count, std::int64_t bytes,
                  std::byte* to, cudaStream_t stream);

/// The scratch of a hash table of rows.
struct RowSet {
  std::int64_t slots = 0;  ///< There are more slots than rows.
  unsigned long long* hashes = nullptr;
  unsigned* firsts = nullptr;
  /// For each row, this holds its slot, and later whether it is the first row in that slot.
  int* marks = nullptr;
  std::byte* spare = nullptr;
  int* count = nullptr;

  static std::int64_t spare_for(std::int64_t rows);
};

/// `numbers` has a value for each row. This moves the values of the first of each set of equal rows
/// to the front, in order, and writes how many they are to `*set.count`.
void keep_distinct(Rows rows, std::int64_t* numbers, RowSet set, cudaStream_t stream);

}  // namespace halfnn::kernels::gpu
