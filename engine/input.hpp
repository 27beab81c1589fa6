// Checks a caller's rows and queries, chooses their storage, and converts them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "halfnn/view.hpp"
#include "kernels/types.hpp"

namespace halfnn::engine {

/// The public enumeration and that of the kernels have the same values.
constexpr kernels::Element to_kernels(Element element) {
  return static_cast<kernels::Element>(element);
}
constexpr Element to_public(kernels::Element element) { return static_cast<Element>(element); }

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

/// Throws, naming the first vector that holds NaN or infinity.
void require_finite(const kernels::Matrix& vectors, std::string_view noun, int threads);

/// The named storage, once every value is known to fit it, or else the narrowest that holds the
/// rows exactly. Throws, naming the first row that does not fit.
kernels::Element choose_storage(const kernels::Matrix& rows, std::optional<Element> named,
                                int threads);

/// Copies the chosen rows as `element`, which must accept their values.
OwnedMatrix gather(const kernels::Matrix& from, std::span<const std::int64_t> chosen,
                   kernels::Element element, int threads);

/// Likewise for all the rows, into the start of `to`.
kernels::Matrix convert(const kernels::Matrix& from, OwnedMatrix& to, int threads);

}  // namespace halfnn::engine
