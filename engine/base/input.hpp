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

/// Returns the public view of a matrix, which must be in host memory.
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

/// Checks a view's shape and returns it as a matrix. Throughout this file, `noun` is what an error
/// message calls one vector, such as "row" or "query".
kernels::Matrix checked(View view, std::string_view noun);

/// Returns `matrix` with its `device` set, once the work on the caller's stream has finished. The
/// default stream is waited for only if the matrix is on the device, or if `others_on_device` says
/// that another of the call's buffers is.
kernels::Matrix arrived(kernels::Memory& memory, kernels::Matrix matrix, Stream stream,
                        bool others_on_device = false);

/// Throws, naming the first vector that holds NaN or infinity.
void require_finite(const kernels::Matrix& vectors, std::string_view noun, int threads,
                    std::int64_t first_number = 0);

/// Throws, naming the first vector that has a value which the metric does not take. That is NaN or
/// infinity or, under hamming, anything but a byte.
void require_values(Metric metric, const kernels::Matrix& vectors, std::string_view noun,
                    int threads, std::int64_t first_number = 0);

bool holds_exactly(kernels::Element element, const kernels::Matrix& rows, int threads);

/// Returns the `named` storage after checking that every value fits it. If none is named, it
/// returns the narrowest that holds the rows exactly. An error names the first row that does not
/// fit.
kernels::Element choose_storage(const kernels::Matrix& rows, std::optional<Element> named,
                                int threads);

/// Makes the choice that `choose_storage` makes, for rows that arrive in blocks.
class StorageChoice {
 public:
  StorageChoice(kernels::Element given, std::optional<Element> named);

  void see(const kernels::Matrix& rows, std::int64_t first_number, int threads);
  kernels::Element storage() const { return candidates_.front(); }

 private:
  bool named_;
  /// The storages that hold every row seen so far, narrowest first.
  std::vector<kernels::Element> candidates_;
};

/// The narrowest storage that holds exactly both the rows and every value of type `held`.
kernels::Element widened_storage(const kernels::Matrix& rows, kernels::Element held, int threads);

/// Copies the chosen rows to the host as `element`, which must accept their values.
OwnedMatrix gather(const kernels::Matrix& from, std::span<const std::int64_t> chosen,
                   kernels::Element element, int threads);

/// Returns the vectors in host memory. If they are on a device, they are copied into `spare`.
kernels::Matrix on_host(const kernels::Matrix& vectors, OwnedMatrix& spare);

/// Whether each value of vector `i` fits either u8 or i8. The vectors are in host memory.
bool holds_bytes(const kernels::Matrix& vectors, std::int64_t i);

/// Converts all the rows of `from`, which is in host memory, to the element type of `to`, which
/// must accept their values. It writes them at the start of `to`, and returns that part.
kernels::Matrix convert(const kernels::Matrix& from, OwnedMatrix& to, int threads);

}  // namespace halfnn::engine
