// Carries values from the host to a back end: tables whole, and rows a block at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/host/arena.hpp"
#include "kernels/memory.hpp"

namespace halfnn::engine {

template <class T>
kernels::Buffer uploaded(kernels::Memory& memory, std::span<T> values, std::string_view purpose) {
  const auto bytes = static_cast<std::int64_t>(values.size_bytes());
  kernels::Buffer buffer = memory.allocate(bytes, purpose);
  if (bytes > 0) memory.copy(buffer.get(), values.data(), bytes);
  return buffer;
}

/// A back end's memory for the length of one call. Host memory comes from the thread's arena.
class CallMemory {
 public:
  CallMemory(kernels::Memory& memory, std::int64_t bytes)
      : on_host_(memory.on_host() ? bytes : 0),
        on_device_(memory.on_host() ? nullptr : memory.allocate(bytes, "scratch")) {}

  std::byte* data() const { return on_device_ ? on_device_.get() : on_host_.data(); }

 private:
  kernels::ArenaArray<std::byte> on_host_;
  kernels::Buffer on_device_;
};

/// Queries that several calls will read. For a GPU, they are copied to it once.
class HeldQueries {
 public:
  HeldQueries(kernels::Memory& memory, const kernels::Matrix& queries) : matrix_(queries) {
    if (memory.on_host() || queries.device != nullptr) return;
    buffer_ =
        uploaded(memory, std::span(queries.row(0), queries.row(queries.count)), "the queries");
    matrix_.data = buffer_.get();
    matrix_.device = memory.locate(matrix_.data);
  }

  const kernels::Matrix& matrix() const { return matrix_; }

 private:
  kernels::Buffer buffer_;
  kernels::Matrix matrix_;
};

/// Room for up to `capacity` rows in a back end's memory.
class Staging {
 public:
  Staging(kernels::Memory& memory, kernels::Element element, std::int64_t capacity, int dim,
          std::string_view purpose)
      : memory_(memory),
        rows_{nullptr, element, 0, dim},
        buffer_(memory.allocate(capacity * rows_.stride(), purpose)) {
    rows_.data = buffer_.get();
  }

  /// The number of rows in a block of about `bytes`. Each row is also charged for its label, id and
  /// sort keys.
  static std::int64_t block_rows(kernels::Element element, std::int64_t rows, int dim,
                                 std::int64_t bytes) {
    const std::int64_t bytes_each = kernels::padded_dim(dim) * size_of(element) + 32;
    return std::max<std::int64_t>(1, std::min(rows, bytes / bytes_each));
  }

  /// Replaces the staged rows with a padded copy of `from`.
  kernels::Rows upload(kernels::Matrix from) {
    rows_.count = from.count;
    memory_.upload(from, rows_);
    return rows_;
  }

  /// Replaces the staged rows with the rows of `from` that have these numbers, leaving out
  /// duplicates. `from` must be on the device.
  void take_distinct(kernels::Matrix from, std::span<const std::int64_t> numbers) {
    rows_.count = from.device->take_distinct(from, numbers, rows_);
  }

  kernels::Rows rows() const { return rows_; }

 private:
  kernels::Memory& memory_;
  kernels::Rows rows_;
  kernels::Buffer buffer_;
};

}  // namespace halfnn::engine
