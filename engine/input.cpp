#include "input.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <mutex>
#include <optional>

#include "fail.hpp"
#include "halfnn/options.hpp"
#include "kernels/parallel.hpp"

namespace halfnn::engine {
namespace {

/// Enough rows to repay starting a thread.
std::int64_t grain_for(int dim) { return (std::int64_t{1} << 21) / dim; }

std::span<const float> floats_of(const kernels::Matrix& matrix, std::int64_t i) {
  return {reinterpret_cast<const float*>(matrix.row(i)), static_cast<std::size_t>(matrix.dim)};
}

constexpr auto is_finite = [](float value) {
  return std::abs(value) <= std::numeric_limits<float>::max();
};

constexpr auto is_byte = [](float value) {
  // Floats from 2^23 up have no fraction, so adding it rounds.
  const bool whole = (value + 0x1p23F) - 0x1p23F == value;
  return (static_cast<int>(whole) & static_cast<int>(value >= 0) &
          static_cast<int>(value <= 255)) != 0;
};

/// With no early exit, so that the loop is vectorised.
template <class Test>
bool all_pass(std::span<const float> values, Test test) {
  int failures = 0;
  for (const float value : values) failures += static_cast<int>(!test(value));
  return failures == 0;
}

struct Fault {
  std::int64_t row;
  std::int64_t column;
  float value;
};

/// The first value of a float matrix that fails `test`.
template <class Test>
std::optional<Fault> first_fault(const kernels::Matrix& matrix, int threads, Test test) {
  std::mutex mutex;
  std::optional<Fault> fault;
  const auto check_rows = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      const std::span<const float> values = floats_of(matrix, i);
      if (all_pass(values, test)) continue;
      const auto bad = std::ranges::find_if_not(values, test);
      const std::lock_guard lock(mutex);
      if (!fault || i < fault->row) fault = {i, bad - values.begin(), *bad};
      return;
    }
  };
  kernels::parallel_for(threads, matrix.count, grain_for(matrix.dim), check_rows);
  return fault;
}

}  // namespace

OwnedMatrix::OwnedMatrix(kernels::Element element, std::int64_t count, int dim)
    : bytes_(std::make_unique_for_overwrite<std::byte[]>(count * dim * size_of(element))),
      matrix_{bytes_.get(), element, count, dim} {}

kernels::Matrix checked(View view, std::string_view noun, int threads) {
  if (view.dim < 1 || view.dim > max_dim) {
    fail(ErrorCode::invalid_argument, "each {} has {} values; the dimension must be from 1 to {}",
         noun, view.dim, max_dim);
  }
  if (view.rows < 0 || view.rows > max_rows) {
    fail(ErrorCode::invalid_argument, "the {} count is {}; it must be from 0 to {}", noun,
         view.rows, max_rows);
  }
  if (view.data == nullptr && view.rows > 0) {
    fail(ErrorCode::invalid_argument, "the {} data is a null pointer", noun);
  }
  const bool floats = view.element == Element::f32;
  const kernels::Matrix matrix{view.data, floats ? kernels::Element::f32 : kernels::Element::u8,
                               view.rows, static_cast<int>(view.dim)};
  if (!floats) return matrix;
  if (const auto fault = first_fault(matrix, threads, is_finite)) {
    fail(ErrorCode::bad_value, "{} {} holds {} in column {}; every value must be finite", noun,
         fault->row, fault->value, fault->column);
  }
  return matrix;
}

bool holds_bytes(const kernels::Matrix& matrix, std::int64_t i) {
  return matrix.element == kernels::Element::u8 || all_pass(floats_of(matrix, i), is_byte);
}

void require_bytes(const kernels::Matrix& rows, int threads) {
  if (rows.element == kernels::Element::u8) return;
  if (const auto fault = first_fault(rows, threads, is_byte)) {
    fail(ErrorCode::bad_value,
         "row {} holds {} in column {}; an index stores whole numbers from 0 to 255", fault->row,
         fault->value, fault->column);
  }
}

OwnedMatrix gather(const kernels::Matrix& from, std::span<const std::int64_t> chosen,
                   kernels::Element element, int threads) {
  OwnedMatrix to(element, std::ssize(chosen), from.dim);
  const auto copy_rows = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      if (element == from.element) {
        std::memcpy(to.row(i), from.row(chosen[i]), from.row_bytes());
      } else {
        std::ranges::transform(floats_of(from, chosen[i]), to.row(i),
                               [](float value) { return static_cast<std::byte>(value); });
      }
    }
  };
  kernels::parallel_for(threads, std::ssize(chosen), grain_for(from.dim), copy_rows);
  return to;
}

}  // namespace halfnn::engine
