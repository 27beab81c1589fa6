#include "halfnn/shards.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "base/key_scale.hpp"
#include "build/build.hpp"
#include "format/stored_index.hpp"

namespace halfnn {

void keys_to_distances(std::span<float> keys, View queries, Metric metric, Element storage) {
  const kernels::Matrix matrix = engine::checked(queries, "query");
  const std::int64_t each = matrix.count == 0 ? 0 : std::ssize(keys) / matrix.count;
  if (each * matrix.count != std::ssize(keys)) {
    engine::fail(ErrorCode::invalid_argument, "{} keys cannot be shared evenly among {} queries",
                 keys.size(), matrix.count);
  }
  const kernels::Element stored = engine::to_kernels(storage);
  for (std::int64_t q = 0; q < matrix.count; ++q) {
    const std::span own = keys.subspan(q * each, each);
    std::ranges::transform(own, own.begin(), engine::KeyScale(metric, stored, matrix, q));
  }
}

bool holds_exactly(Element storage, View rows) {
  return engine::holds_exactly(engine::to_kernels(storage), engine::checked(rows, "row"), 1);
}

Kind automatic_kind(std::int64_t rows) {
  return rows < engine::fewest_rows_for_lists ? Kind::exact : Kind::ivf_flat;
}

std::uint64_t index_checksum(const std::filesystem::path& path) {
  return engine::with_public_errors([&] { return engine::StoredIndex(path).file.checksum(); });
}

}  // namespace halfnn
