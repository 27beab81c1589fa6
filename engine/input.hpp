// Checks a caller's rows and queries, and narrows floats that hold bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "halfnn/view.hpp"
#include "kernels/types.hpp"

namespace halfnn::engine {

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

/// Checks the shape, and that every value is finite. `noun` is what an error calls one vector.
kernels::Matrix checked(View view, std::string_view noun, int threads);

/// Whether row `i` holds only whole numbers from 0 to 255.
bool holds_bytes(const kernels::Matrix& matrix, std::int64_t i);

/// Throws, naming the first row that does not hold bytes.
void require_bytes(const kernels::Matrix& rows, int threads);

/// Copies the chosen rows. To narrow them to u8, they must hold bytes.
OwnedMatrix gather(const kernels::Matrix& from, std::span<const std::int64_t> chosen,
                   kernels::Element element, int threads);

}  // namespace halfnn::engine
