#include "halfnn/datasets/vectors.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.hpp"
#include "base/numbers.hpp"

namespace halfnn::datasets {
namespace {

/// Reserves room for the whole matrix, which takes no memory until it is written. Huge pages make a
/// large load twice as fast.
Vectors allocate(const Reader& reader, Type type) {
  const std::size_t bytes =
      std::max<std::int64_t>(1, reader.rows() * reader.columns() * size_of(type));
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    refuse("{} is {} x {}, and there are not {} MiB of memory to load it", reader.name(),
           reader.rows(), reader.columns(), bytes >> 20U);
  }
  ::madvise(memory, bytes, MADV_HUGEPAGE);
  return {{static_cast<std::byte*>(memory), [bytes](std::byte* held) { ::munmap(held, bytes); }},
          type,
          reader.rows(),
          reader.columns()};
}

}  // namespace

Type vector_type(Type type) {
  const bool is_taken =
      type == Type::u8 || type == Type::i8 || type == Type::f16 || type == Type::bf16;
  return is_taken ? type : Type::f32;
}

std::optional<std::string> rounding_warning(const Reader& reader) {
  // Rounding by less than this share of the distance between neighbours seldom changes their order.
  constexpr double harmless_share = 3e-3;
  if (common_type(reader.type(), Type::f32) == Type::f32) return std::nullopt;
  const std::int64_t rows = std::min({reader.rows(), reader.block_rows(), std::int64_t{256}});
  const std::int64_t columns = reader.columns();
  const std::vector<double> values = reader.read<double>(0, rows);
  std::vector<double> means(columns);
  for (std::size_t i = 0; i < values.size(); ++i)
    means[i % columns] += values[i] / static_cast<double>(rows);
  double errors = 0;
  double deviations = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    // A value that no float can hold is an error later on.
    if (!(std::abs(values[i]) <= std::numeric_limits<float>::max())) return std::nullopt;
    errors += std::pow(static_cast<float>(values[i]) - values[i], 2);
    deviations += std::pow(values[i] - means[i % columns], 2);
  }
  if (errors > 0 && !is_float(reader.type())) {
    return fmt::format(
        "{} holds whole numbers above 2^24, which are rounded to float32; rows that differ only in "
        "their low bits become equal",
        reader.name());
  }
  const double spacing = std::sqrt(deviations) * std::pow(static_cast<double>(reader.rows()),
                                                          -1.0 / static_cast<double>(columns));
  if (deviations == 0 || std::sqrt(errors) <= harmless_share * spacing) return std::nullopt;
  return fmt::format(
      "{}: rounding to float32 moves a row by about {:.2g}, which is large beside the rows' spread "
      "of {:.2g}; subtract a common centre from the rows and the queries",
      reader.name(), std::sqrt(errors / static_cast<double>(rows)),
      std::sqrt(deviations / static_cast<double>(rows)));
}

Vectors load_vectors(const Reader& reader, const std::function<void(double)>& progress) {
  const Type wide = vector_type(reader.type());
  Vectors loaded = allocate(reader, wide == Type::f32 ? Type::u8 : wide);
  const auto read = [&](std::int64_t first, std::int64_t count) {
    reader.read(first, count, loaded.type,
                loaded.data.get() + first * loaded.dim * size_of(loaded.type));
  };
  for (std::int64_t first = 0, count = 0; first < loaded.rows; first += count) {
    // Rows that need no converting go straight into place, and threads gain from long runs of them.
    const std::int64_t step = reader.block_rows() * (reader.type() == loaded.type ? 16 : 1);
    count = std::min(step, loaded.rows - first);
    try {
      read(first, count);
    } catch (const ValueLost&) {
      if (loaded.type == wide) throw;
      const Vectors bytes = std::exchange(loaded, allocate(reader, wide));
      convert({bytes.data.get(), bytes.type, first * loaded.dim}, wide, loaded.data.get(),
              Loss::none);
      read(first, count);
    }
    if (progress) progress(static_cast<double>(first + count) / static_cast<double>(loaded.rows));
  }
  return loaded;
}

}  // namespace halfnn::datasets
