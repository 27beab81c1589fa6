#include "halfnn/datasets/vectors.hpp"

#include <sys/mman.h>

#include <algorithm>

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
  return type == Type::u8 || type == Type::i8 || type == Type::f16 ? type : Type::f32;
}

Vectors load_vectors(const Reader& reader, const std::function<void(double)>& progress) {
  const Type wide = vector_type(reader.type());
  Vectors loaded = allocate(reader, wide == Type::f32 ? Type::u8 : wide);
  const auto read = [&](std::int64_t first, std::int64_t count) {
    reader.read(first, count, loaded.type,
                loaded.data.get() + first * loaded.dim * size_of(loaded.type));
  };
  // Rows that need no converting go straight into place, and threads gain from long runs of them.
  const std::int64_t step = reader.block_rows() * (reader.type() == loaded.type ? 16 : 1);
  for (std::int64_t first = 0; first < loaded.rows; first += step) {
    const std::int64_t count = std::min(step, loaded.rows - first);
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
