#include "base/sparse.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/numbers.hpp"

namespace halfnn::datasets {
namespace {

/// Reads a run of a one-dimensional array.
template <class T>
std::vector<T> run_of(const Source& array, std::int64_t first, std::int64_t count) {
  std::vector<std::byte> stored(count * size_of(array.info.type));
  array.read({0, 1, first, count}, stored.data());
  std::vector<T> values(count);
  convert({stored.data(), array.info.type, count}, type_of<T>(),
          reinterpret_cast<std::byte*>(values.data()), Loss::any);
  return values;
}

/// Each row of this source is one group of the sparse matrix.
class Densified final : public Source {
 public:
  Densified(Description about, SparseParts parts)
      : Source(std::move(about)), parts_(std::move(parts)) {}

  void read(const Window& window, std::byte* to) const override {
    for_each_part(window, most_values, chunk_rows, [&](const Window& some, std::int64_t done) {
      const std::vector<double> sums = sums_in(some);
      const auto lost =
          convert({reinterpret_cast<const std::byte*>(sums.data()), Type::f64, std::ssize(sums)},
                  info.type, to + done * window.columns * size_of(info.type), Loss::rounding);
      if (lost) refuse_group(some.row + *lost / some.columns, "repeats whose sum overflows");
    });
  }

 private:
  static constexpr std::int64_t most_values = 1 << 20;

  std::vector<double> sums_in(const Window& window) const {
    const auto starts = run_of<std::int64_t>(*parts_.starts, window.row, window.rows + 1);
    for (std::int64_t i = 0; i < window.rows; ++i) {
      if (starts[i] < 0 || starts[i] > starts[i + 1] || starts[i + 1] > parts_.values->info.columns)
        refuse_group(window.row + i, "a start or an end that is out of order");
    }
    std::vector<double> sums(window.rows * window.columns);
    std::int64_t row = 0;
    for (std::int64_t first = starts.front(); first < starts.back(); first += most_values) {
      const std::int64_t count = std::min(most_values, starts.back() - first);
      const auto indices = run_of<std::int64_t>(*parts_.indices, first, count);
      const auto values = run_of<double>(*parts_.values, first, count);
      for (std::int64_t i = 0; i < count; ++i) {
        while (starts[row + 1] <= first + i) ++row;
        if (indices[i] < 0 || indices[i] >= info.columns)
          refuse_group(window.row + row, fmt::format("a value at {}, past its end", indices[i]));
        const std::int64_t column = indices[i] - window.column;
        if (column >= 0 && column < window.columns)
          sums[row * window.columns + column] += values[i];
      }
    }
    return sums;
  }

  [[noreturn]] void refuse_group(std::int64_t group, std::string_view fault) const {
    refuse("{} is damaged: {} {} has {}", name,
           parts_.compression == Compression::rows ? "row" : "column", group, fault);
  }

  SparseParts parts_;
};

}  // namespace

SourcePointer densify(Description about, const SparseParts& parts) {
  const bool by_columns = parts.compression == Compression::columns;
  if (by_columns) std::swap(about.info.rows, about.info.columns);
  for (const SourcePointer& part : {parts.starts, parts.indices, parts.values}) {
    if (!part->info.flat || (part != parts.values && is_float(part->info.type)))
      refuse("{} is not the one-dimensional array that a sparse matrix needs", part->name);
    about.warnings.insert(about.warnings.end(), part->warnings.begin(), part->warnings.end());
  }
  if (parts.starts->info.columns != about.info.rows + 1 ||
      parts.indices->info.columns != parts.values->info.columns) {
    refuse("{} is damaged: the lengths of its arrays do not fit its shape", about.name);
  }
  const auto groups = std::make_shared<Densified>(std::move(about), parts);
  return by_columns ? transpose(groups) : groups;
}

}  // namespace halfnn::datasets
