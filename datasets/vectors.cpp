#include "datasets/vectors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "datasets/error.hpp"

namespace halfnn::datasets {
namespace {

/// Whether every value is a whole number from 0 to 255. If so, `to` holds them.
bool narrow(std::span<const float> from, std::span<std::uint8_t> to) {
  int changed = 0;
  for (std::size_t i = 0; i < from.size(); ++i) {
    const float clamped = std::min(255.0F, std::max(0.0F, from[i]));  // NaN becomes 0.
    to[i] = static_cast<std::uint8_t>(clamped);
    changed |= static_cast<int>(static_cast<float>(to[i]) != from[i]);
  }
  return changed == 0;
}

void require_finite(const MatrixFile& file, std::int64_t first, std::span<const float> values) {
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad == values.end()) return;
  const std::int64_t at = bad - values.begin();
  throw Error(fmt::format("{}: row {} holds {} in column {}; every value must be finite as float32",
                          file.name(), first + at / file.columns(), *bad, at % file.columns()));
}

}  // namespace

Vectors load_vectors(const MatrixFile& file, std::int64_t first, std::int64_t count,
                     const std::function<void(double)>& progress) {
  const std::int64_t dim = file.columns();
  const std::int64_t block_rows = file.block_rows();
  if (file.info().type == "i8") {
    std::vector<std::int8_t> values(count * dim);
    file.read(first, std::span(values));
    return {std::move(values), count, dim};
  }
  // Both only grow a block at a time, so that memory is first touched just before it is filled.
  std::vector<std::uint8_t> bytes;
  std::vector<float> floats;
  std::vector<float> block;
  bytes.reserve(count * dim);
  for (std::int64_t done = 0; done < count; done += block_rows) {
    const std::int64_t end = std::min(done + block_rows, count);
    if (floats.empty()) bytes.resize(end * dim);
    if (file.info().type == "u8") {
      file.read(first + done, std::span(bytes).subspan(done * dim));
    } else {
      block.resize((end - done) * dim);
      file.read(first + done, std::span(block));
      if (!floats.empty() || !narrow(block, std::span(bytes).subspan(done * dim))) {
        require_finite(file, first + done, block);
        if (floats.empty()) {
          floats.reserve(count * dim);
          floats.assign(bytes.begin(), bytes.begin() + done * dim);
          bytes = std::vector<std::uint8_t>();
        }
        floats.insert(floats.end(), block.begin(), block.end());
      }
    }
    if (progress) progress(static_cast<double>(end) / static_cast<double>(count));
  }
  if (floats.empty()) return {std::move(bytes), count, dim};
  return {std::move(floats), count, dim};
}

}  // namespace halfnn::datasets
