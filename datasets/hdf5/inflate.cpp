#include "hdf5/inflate.hpp"

#include <libdeflate.h>

#include <array>
#include <atomic>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "base/workers.hpp"

namespace halfnn::datasets::hdf5 {
namespace {

/// Reads the chunk at `start` as the file stores it, into a buffer of exactly its stored size.
bool read_chunk(hid_t dataset, const hsize_t* start, std::uint32_t& skipped_filters,
                std::span<std::byte> to) {
#if H5_VERSION_GE(2, 0, 0)
  // If the buffer is too small, HDF5 reads nothing and reports the size that it needs.
  std::size_t size = to.size();
  return H5Dread_chunk2(dataset, H5P_DEFAULT, start, &skipped_filters, to.data(), &size) >= 0 &&
         size == to.size();
#else
  return H5Dread_chunk(dataset, H5P_DEFAULT, start, &skipped_filters, to.data()) >= 0;
#endif
}

/// Unpacks chunks for one thread, and owns the buffers that this takes.
class Unpacker {
 public:
  explicit Unpacker(const Deflated& matrix)
      : matrix_(matrix),
        size_(size_of(matrix.about.info.type)),
        values_(matrix.about.chunk_rows * matrix.about.chunk_columns),
        plain_(values_ * size_) {}

  /// Reads and inflates the chunk that starts at this row and column. Returns false if it cannot.
  bool unpack(std::int64_t row, std::int64_t column) {
    return decompressor_ && fetch({static_cast<hsize_t>(row), static_cast<hsize_t>(column)}) &&
           libdeflate_zlib_decompress(decompressor_.get(), packed_.data(), packed_.size(),
                                      plain_.data(), plain_.size(), nullptr) == LIBDEFLATE_SUCCESS;
  }

  /// Copies out the part of the last unpacked chunk that lies in the window.
  void place(std::int64_t row, std::int64_t column, const Window& window, std::byte* to) const {
    const std::int64_t width = matrix_.about.chunk_columns;
    const std::int64_t top = std::max(row, window.row);
    const std::int64_t bottom = std::min(row + matrix_.about.chunk_rows, window.row + window.rows);
    const std::int64_t left = std::max(column, window.column);
    const std::int64_t count = std::min(column + width, window.column + window.columns) - left;
    const std::byte* plain = plain_.data();
    const std::int64_t size = size_;
    const std::int64_t values = values_;
    for (std::int64_t r = top; r < bottom; ++r) {
      const std::int64_t from = (r - row) * width + left - column;
      std::byte* own = to + ((r - window.row) * window.columns + left - window.column) * size;
      if (!matrix_.shuffled || size == 1) {
        std::memcpy(own, plain + from * size, count * size);
        continue;
      }
      // Shuffling puts the first bytes of all values first, then the second bytes, and so on.
      for (std::int64_t byte = 0; byte < size; ++byte) {
        for (std::int64_t i = 0; i < count; ++i)
          own[i * size + byte] = plain[byte * values + from + i];
      }
    }
  }

 private:
  bool fetch(const std::array<hsize_t, 2>& start) {
    const Turn turn;
    hsize_t bytes = 0;
    if (H5Dget_chunk_storage_size(matrix_.dataset, start.data(), &bytes) < 0 || bytes == 0 ||
        bytes > 2 * plain_.size() + 1024) {
      return false;
    }
    packed_.resize(bytes);
    std::uint32_t skipped_filters = 0;
    return read_chunk(matrix_.dataset, start.data(), skipped_filters, packed_) &&
           skipped_filters == 0;
  }

  const Deflated& matrix_;
  std::int64_t size_;
  std::int64_t values_;
  std::vector<std::byte> packed_;
  std::vector<std::byte> plain_;
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> decompressor_{
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor};
};

}  // namespace

bool inflate_window(const Deflated& matrix, const Window& window, std::byte* to) {
  const std::int64_t height = matrix.about.chunk_rows;
  const std::int64_t width = matrix.about.chunk_columns;
  const std::int64_t top = window.row / height;
  const std::int64_t left = window.column / width;
  const std::int64_t down = (window.row + window.rows - 1) / height - top + 1;
  const std::int64_t across = (window.column + window.columns - 1) / width - left + 1;
  std::atomic<bool> whole = true;
  share_out(matrix.threads, down * across, [&](std::int64_t first, std::int64_t last) {
    Unpacker unpacker(matrix);
    for (std::int64_t chunk = first; chunk < last && whole; ++chunk) {
      const std::int64_t row = (top + chunk / across) * height;
      const std::int64_t column = (left + chunk % across) * width;
      if (unpacker.unpack(row, column)) {
        unpacker.place(row, column, window, to);
      } else {
        whole = false;
      }
    }
  });
  return whole;
}

}  // namespace halfnn::datasets::hdf5
