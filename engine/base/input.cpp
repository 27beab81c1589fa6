#include "base/input.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/fail.hpp"
#include "kernels/host/parallel.hpp"

namespace halfnn::engine {
namespace {

using kernels::Matrix;
using kernels::Traits;

/// The number of rows that is enough work to be worth handing to another thread.
std::int64_t grain_for(int dim) { return (std::int64_t{1} << 20) / dim; }

struct Fault {
  std::int64_t row;
  std::int64_t column;
  float value;
};

template <class From, class Test>
std::optional<Fault> first_fault_in(const Matrix& matrix, int threads, Test test) {
  const auto values_of = [&](std::int64_t i) {
    return std::span(reinterpret_cast<const From*>(matrix.row(i)), matrix.dim);
  };
  std::atomic<std::int64_t> lowest = matrix.count;
  const auto check_rows = [&](std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last && i < lowest; ++i) {
      int passed = 0;  // The loop has no early exit, so that it is vectorised.
      for (const From value : values_of(i))
        passed += static_cast<int>(test(Traits<From>::widen(value)));
      if (passed == matrix.dim) continue;
      for (auto seen = lowest.load(); i < seen && !lowest.compare_exchange_weak(seen, i);) {
      }
    }
  };
  kernels::parallel_for(threads, matrix.count, grain_for(matrix.dim), check_rows);
  if (lowest == matrix.count) return std::nullopt;
  const auto values = values_of(lowest);
  const auto bad = std::ranges::find_if_not(values, test, Traits<From>::widen);
  return Fault{lowest, bad - values.begin(), Traits<From>::widen(*bad)};
}

OwnedMatrix download(const Matrix& from, std::span<const std::int64_t> chosen) {
  OwnedMatrix to(from.element, std::ssize(chosen), from.dim);
  std::vector<const std::byte*> addresses(chosen.size());
  std::ranges::transform(chosen, addresses.begin(), [&](std::int64_t i) { return from.row(i); });
  if (!chosen.empty()) from.device->gather(addresses, from.row_bytes(), to.row(0));
  return to;
}

std::optional<Fault> first_misfit_on_host(const Matrix& matrix, kernels::Element element,
                                          bool exactly, int threads) {
  return kernels::visit(matrix.element, [&]<class From>(From) {
    return kernels::visit(element, [&]<class To>(To) {
      if constexpr (Traits<To>::rounds) {
        const auto holds = [](float value) {
          return (static_cast<int>(Traits<To>::accepts(value)) &
                  static_cast<int>(Traits<To>::widen(Traits<To>::narrow(value)) == value)) != 0;
        };
        if (exactly) return first_fault_in<From>(matrix, threads, holds);
      }
      return first_fault_in<From>(matrix, threads,
                                  [](float value) { return Traits<To>::accepts(value); });
    });
  });
}

/// The first value that `element` does not accept or, if `exactly`, would round.
std::optional<Fault> first_misfit(const Matrix& matrix, kernels::Element element, bool exactly,
                                  int threads) {
  const bool widens = element == matrix.element || !is_integral(element);
  if (is_integral(matrix.element) && widens) return std::nullopt;
  if (matrix.device == nullptr) return first_misfit_on_host(matrix, element, exactly, threads);
  const std::int64_t row = matrix.device->first_misfit(matrix, element, exactly);
  if (row == matrix.count) return std::nullopt;
  auto fault = first_misfit_on_host(download(matrix, {&row, 1}).matrix(), element, exactly, 1);
  if (fault) fault->row = row;
  return fault;
}

/// The storages that may be chosen for rows that are given in this type, narrowest first.
std::vector<kernels::Element> storages_for(kernels::Element given) {
  using enum kernels::Element;
  switch (given) {
    case u8:
    case i8: return {given};
    case f16:
    case f32: return {u8, i8, f16, f32};
    case bf16: return {u8, i8, bf16, f32};
  }
  __builtin_unreachable();
}

/// The narrowest type that is wider than `element` and holds all its values. f32 gives f32. Both
/// types of 16 bits hold every byte, so the type of the `given` rows chooses between them.
kernels::Element wider_than(kernels::Element element, kernels::Element given) {
  using enum kernels::Element;
  switch (element) {
    case u8:
    case i8: return given == bf16 ? bf16 : f16;
    case f16:
    case bf16:
    case f32: return f32;
  }
  __builtin_unreachable();
}

/// Copies row `source(i)` of `from` to row i of `to`, for `count` rows.
template <class Source>
void copy_rows(const Matrix& from, const Source& source, std::int64_t count, OwnedMatrix& to,
               int threads) {
  const auto copy = [&]<class From, class To>(From, To, std::int64_t first, std::int64_t last) {
    for (std::int64_t i = first; i < last; ++i) {
      const auto* values = reinterpret_cast<const From*>(from.row(source(i)));
      if constexpr (std::is_same_v<From, To>) {
        std::memcpy(to.row(i), values, from.row_bytes());
      } else {
        std::transform(values, values + from.dim, reinterpret_cast<To*>(to.row(i)),
                       [](From value) { return Traits<To>::narrow(Traits<From>::widen(value)); });
      }
    }
  };
  kernels::parallel_for(threads, count, grain_for(from.dim), [&](auto first, auto last) {
    kernels::visit(from.element, [&](auto one) {
      kernels::visit(to.matrix().element, [&](auto other) { copy(one, other, first, last); });
    });
  });
}

}  // namespace

OwnedMatrix::OwnedMatrix(kernels::Element element, std::int64_t count, int dim)
    : bytes_(std::make_unique_for_overwrite<std::byte[]>(count * dim * size_of(element))),
      matrix_{bytes_.get(), element, count, dim} {}

Matrix checked(View view, std::string_view noun) {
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
  return {view.data, to_kernels(view.element), view.rows, static_cast<int>(view.dim)};
}

Matrix arrived(kernels::Memory& memory, Matrix matrix, Stream stream, bool others_on_device) {
  if (matrix.count > 0) matrix.device = memory.locate(matrix.data);
  if (stream != nullptr || matrix.device != nullptr || others_on_device) memory.await(stream);
  return matrix;
}

void require_finite(const Matrix& vectors, std::string_view noun, int threads,
                    std::int64_t first_number) {
  if (const auto fault = first_misfit(vectors, kernels::Element::f32, false, threads)) {
    const std::int64_t row = first_number + fault->row;
    fail_at(row, ErrorCode::bad_value, "{} {} holds {} in column {}; every value must be finite",
            noun, row, fault->value, fault->column);
  }
}

void require_values(Metric metric, const Matrix& vectors, std::string_view noun, int threads,
                    std::int64_t first_number) {
  if (metric != Metric::hamming) return require_finite(vectors, noun, threads, first_number);
  if (const auto fault = first_misfit(vectors, kernels::Element::u8, true, threads)) {
    const std::int64_t row = first_number + fault->row;
    fail_at(row, ErrorCode::bad_value,
            "{} {} holds {} in column {}; hamming takes bits that are packed in bytes, so every "
            "value must be a whole number from 0 to 255",
            noun, row, fault->value, fault->column);
  }
}

bool holds_exactly(kernels::Element element, const Matrix& rows, int threads) {
  return !first_misfit(rows, element, true, threads);
}

StorageChoice::StorageChoice(kernels::Element given, std::optional<Element> named)
    : named_(named.has_value()) {
  candidates_ = named ? std::vector{to_kernels(*named)} : storages_for(given);
}

void StorageChoice::see(const Matrix& rows, std::int64_t first_number, int threads) {
  if (named_) {
    const auto fault = first_misfit(rows, storage(), false, threads);
    if (!fault) return;
    require_finite(rows.slice(0, fault->row + 1), "row", threads, first_number);
    const std::int64_t row = first_number + fault->row;
    fail_at(
        row, ErrorCode::bad_value,
        "row {} holds {} in column {}, which {} storage cannot hold; values are never clamped, so "
        "choose a wider storage, and --quantize i8 for a trained, lossy conversion",
        row, fault->value, fault->column, name_of(to_public(storage())));
  }
  // Once a narrower type holds the rows, the wider float types do too and need no check.
  bool held = false;
  std::erase_if(candidates_, [&](kernels::Element element) {
    if (held && !is_integral(element)) return false;
    if (element == kernels::Element::f32) {
      require_finite(rows, "row", threads, first_number);
      return false;
    }
    const bool holds = holds_exactly(element, rows, threads);
    held = held || holds;
    return !holds;
  });
}

kernels::Element choose_storage(const Matrix& rows, std::optional<Element> named, int threads) {
  StorageChoice choice(rows.element, named);
  choice.see(rows, 0, threads);
  return choice.storage();
}

kernels::Element widened_storage(const Matrix& rows, kernels::Element held, int threads) {
  for (; held != kernels::Element::f32; held = wider_than(held, rows.element)) {
    if (holds_exactly(held, rows, threads)) return held;
  }
  require_finite(rows, "row", threads);
  return held;
}

OwnedMatrix gather(const Matrix& from, std::span<const std::int64_t> chosen,
                   kernels::Element element, int threads) {
  OwnedMatrix to(element, std::ssize(chosen), from.dim);
  if (from.device != nullptr) {
    convert(download(from, chosen).matrix(), to, threads);
    return to;
  }
  copy_rows(
      from, [&](std::int64_t i) { return chosen[i]; }, std::ssize(chosen), to, threads);
  return to;
}

Matrix on_host(const Matrix& vectors, OwnedMatrix& spare) {
  if (vectors.device == nullptr) return vectors;
  spare = OwnedMatrix(vectors.element, vectors.count, vectors.dim);
  const std::byte* first = vectors.row(0);
  vectors.device->gather({&first, 1}, vectors.count * vectors.row_bytes(), spare.row(0));
  return spare.matrix();
}

bool holds_bytes(const Matrix& vectors, std::int64_t i) {
  return kernels::visit(vectors.element, [&]<class T>(T) {
    const std::span values(reinterpret_cast<const T*>(vectors.row(i)), vectors.dim);
    return std::ranges::all_of(values, kernels::is_byte, Traits<T>::widen);
  });
}

Matrix convert(const Matrix& from, OwnedMatrix& to, int threads) {
  copy_rows(from, std::identity{}, from.count, to, threads);
  return to.matrix().slice(0, from.count);
}

}  // namespace halfnn::engine
