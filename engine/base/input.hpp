// Checks a caller's rows and queries, chooses their storage, and converts them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/elements.hpp"
#include "halfnn/options.hpp"
#include "kernels/memory.hpp"

namespace halfnn::engine {

/// For a matrix in host memory.
constexpr View view_of(const kernels::Matrix& matrix) {
  return {matrix.data, to_public(matrix.element), matrix.count, matrix.dim};
}

/// Dense rows that own their memory, which starts uninitialised.
class OwnedMatrix {
 public:
  OwnedMatrix() = default;
  OwnedMatrix(kernels::Element element, std::int64_t count, int dim);

  const kernels::Matrix& matrix() const { return matrix_; }
  std::byte* row(std::int64_t i) { return bytes_.get() + i * matrix_.row_bytes(); }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  kernels::Matrix matrix_;
};

/// Checks the shape. Here and below, `noun` is what an error calls one vector.
kernels::Matrix checked(View view, std::string_view noun);

/// Finds out which memory `matrix` is in, and waits for the caller's stream. The default stream
/// counts only if the matrix, or as `others_on_device` says another buffer, is on the device.
kernels::Matrix arrived(kernels::Memory& memory, kernels::Matrix matrix, Stream stream,
                        bool others_on_device = false);

/// Throws, naming the first vector that holds NaN or infinity.
void require_finite(const kernels::Matrix& vectors, std::string_view noun, int threads,
                    std::int64_t first_number = 0);

bool holds_exactly(kernels::Element element, const kernels::Matrix& rows, int threads);

/// The named storage, once every value is known to fit it, or else the narrowest that holds the
/// rows exactly. Throws, naming the first row that does not fit.
kernels::Element choose_storage(const kernels::Matrix& rows, std::optional<Element> named,
                                int threads);

/// `choose_storage` for rows that come in blocks.
class StorageChoice {
 public:
  StorageChoice(kernels::Element given, std::optional<Element> named);

  void see(const kernels::Matrix& rows, std::int64_t first_number, int threads);
  kernels::Element storage() const { return candidates_.front(); }

 private:
  bool named_;
  std::vector<kernels::Element>
      candidates_;  ///< Those that hold every row so far, narrowest first.
};

/// The narrowest storage that holds exactly both the rows and every value of type `held`.
kernels::Element widened_storage(const kernels::Matrix& rows, kernels::Element held, int threads);

/// Copies the chosen rows to the host as `element`, which must accept their values.
OwnedMatrix gather(const kernels::Matrix& from, std::span<const std::int64_t> chosen,
                   kernels::Element element, int threads);

/// The vectors themselves or, if they are on a device, a copy in `spare`.
kernels::Matrix on_host(const kernels::Matrix& vectors, OwnedMatrix& spare);

/// Whether u8 or i8 holds each value of a vector in host memory.
bool holds_bytes(const kernels::Matrix& vectors, std::int64_t i);

/// As `gather` for all the rows, which are on the host, into the start of `to`.
kernels::Matrix convert(const kernels::Matrix& from, OwnedMatrix& to, int threads);

}  // namespace halfnn::engine
