#include "build/codec_training.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "base/log.hpp"
#include "base/match.hpp"
#include "base/staging.hpp"
#include "kernels/host/parallel.hpp"
#include "store/layout.hpp"

namespace halfnn::engine {
namespace {

using kernels::Codebook;
using kernels::Half;
using kernels::Quantizer;

/// This gives 256 rows for each word. More rows change the codes' error by under a percent.
constexpr std::int64_t codebook_sample_rows = 65'536;
constexpr std::int64_t quantizer_sample_rows = 2048;

constexpr int rounds = 24;
/// This many of the first rounds use only a quarter of a full sample.
constexpr int rough_rounds = 14;

/// The state of k-means for a codebook: the sample's residuals, and the words that are fitted to
/// them.
class Words {
 public:
  Words(const Codebook& book, const Frame& frame, const Centroids& centroids,
        const kernels::Matrix& sample, std::span<const std::int32_t> labels, int threads)
      : book_(book),
        count_(sample.count),
        residuals_(2 * book.pairs * sample.count),
        values_(ProductParameters::values_in_words(sample.dim)) {
    kernels::parallel_for(threads, count_, 4096, [&](std::int64_t first, std::int64_t last) {
      std::vector<float> row(2 * book.pairs);
      for (std::int64_t i = first; i < last; ++i) {
        frame.place(sample, i, std::span(row).first(sample.dim));
        if (centroids.table().count > 0) centroids.subtract(labels[i], row);
        for (int subspace = 0; subspace < book.code_bytes; ++subspace) {
          const auto [start, width] = columns_of(subspace);
          std::copy_n(&row[start], width, &residuals_[start * count_ + i * width]);
        }
      }
    });
    for (int subspace = 0; subspace < book.code_bytes && count_ > 0; ++subspace) {
      for (int word = 0; word < Codebook::words; ++word) move_to(subspace, word, word % count_);
    }
  }

  const std::vector<Half>& values() const { return values_; }

  /// Moves each word of a subspace to the mean of the residuals that chose it. `codes` holds the
  /// codes of the sample's first rows. A word that no row chose moves to a random row's residual.
  void refit(int subspace, kernels::Rows codes, std::uint64_t seed) {
    const auto [start, width] = columns_of(subspace);
    std::vector<double> sums(Codebook::words * width);
    std::vector<int> sizes(Codebook::words);
    const float* residual = &residuals_[start * count_];
    for (std::int64_t i = 0; i < codes.count; ++i, residual += width) {
      const int word = std::to_integer<int>(codes.row(i)[subspace]);
      ++sizes[word];
      for (int d = 0; d < width; ++d) sums[word * width + d] += residual[d];
    }
    Random random(seed + subspace);
    for (int word = 0; word < Codebook::words; ++word) {
      if (sizes[word] == 0) move_to(subspace, word, below(count_, random));
      for (int d = word * width; sizes[word] > 0 && d < (word + 1) * width; ++d) {
        values_[start * Codebook::words + d] = {half_of(static_cast<float>(sums[d] / sizes[word]))};
      }
    }
  }

 private:
  std::pair<int, int> columns_of(int subspace) const {
    const int start = 2 * book_.first_pair(subspace);
    return {start, 2 * book_.first_pair(subspace + 1) - start};
  }

  void move_to(int subspace, int word, std::int64_t row) {
    const auto [start, width] = columns_of(subspace);
    const float* residual = &residuals_[start * count_ + row * width];
    std::transform(residual, residual + width, &values_[start * Codebook::words + word * width],
                   [](float value) { return Half{half_of(value)}; });
  }

  Codebook book_;
  std::int64_t count_;
  std::vector<float> residuals_;  ///< Subspace by subspace, and row by row within each.
  std::vector<Half> values_;
};

/// Returns the sample as padded rows in the frame. The longest rows are left out, since a single
/// outlier could make the quantisation steps coarse for every row.
std::vector<float> typical_rows(const Frame& frame, const kernels::Matrix& sample) {
  std::vector<std::pair<double, std::vector<float>>> rows(sample.count);
  for (std::int64_t i = 0; i < sample.count; ++i) {
    auto& [squares, row] = rows[i];
    row.resize(kernels::padded_dim(sample.dim));
    frame.place(sample, i, std::span(row).first(sample.dim));
    squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  }
  std::ranges::sort(rows);
  rows.resize(rows.size() - rows.size() / 200);
  std::vector<float> values;
  for (const auto& [squares, row] : rows) values.insert(values.end(), row.begin(), row.end());
  return values;
}

struct Fit {
  float gain = 1;
  double error = 0;
};

Fit best_gain(std::vector<float> values, int width, int block) {
  for (auto row = values.begin(); row != values.end(); row += width) {
    kernels::rotate({row, row + width}, block);
  }
  float largest = 0;
  for (const float value : values) largest = std::max(largest, std::abs(value));
  if (largest < 0x1p-60F) return {};
  // Each trial tries a smaller range. A value within the range has a rounding error that is uniform
  // over one step, and a value beyond it is clamped.
  Fit best{0, INFINITY};
  for (int trial = 0; trial < 12; ++trial) {
    const double limit = largest * std::exp2(-trial / 4.0);
    double error =
        std::pow(limit / Quantizer::largest, 2) / 12 * static_cast<double>(values.size());
    for (const float value : values) {
      const double beyond = std::max(0.0, std::abs(value) - limit);
      error += beyond * beyond;
    }
    if (error / block < best.error)
      best = {static_cast<float>(Quantizer::largest / limit), error / block};
  }
  return best;
}

/// Runs k-means in each subspace.
std::shared_ptr<const Codec> train_codebook(const Compute& compute, const Frame& frame,
                                            const Centroids& centroids,
                                            const kernels::Matrix& sample, int code_bytes,
                                            Random& random, const Progress& progress) {
  kernels::Backend& backend = *compute.backend;
  const auto codec = std::make_shared<ProductCodec>(
      backend.memory(), frame, centroids,
      ProductParameters{
          .code_bytes = code_bytes,
          .words = std::vector<Half>(ProductParameters::values_in_words(frame.dim()))});
  if (sample.count == 0) return codec;

  Staging staging(backend.memory(), sample.element, sample.count, sample.dim, "the training rows");
  const kernels::Rows rows = staging.upload(sample);
  std::vector<std::int32_t> labels(sample.count);
  if (centroids.table().count > 0) backend.editor().assign(rows, centroids.table(), {labels});
  Words words(codec->book(), frame, centroids, sample, labels, compute.threads);

  const Staging codes(backend.memory(), kernels::Element::u8, sample.count, code_bytes,
                      "the training rows");
  std::vector<std::byte> on_host(sample.count * codes.rows().stride());
  for (int round = 0; round < rounds; ++round) {
    const std::int64_t count =
        std::min(sample.count, codebook_sample_rows / (round < rough_rounds ? 4 : 1));
    kernels::Rows found = codes.rows().slice(0, count);
    codec->set_words(backend.memory(), words.values());
    backend.editor().encode(rows.slice(0, count), labels, Layout(frame, codec).shape(), found);
    backend.memory().copy(on_host.data(), std::exchange(found.data, on_host.data()), found.bytes());
    const std::uint64_t seed = random();
    const std::int64_t grain = kernels::ceil_div<std::int64_t>(1 << 16, count);
    kernels::parallel_for(compute.threads, code_bytes, grain, [&](auto first, auto last) {
      for (auto subspace = first; subspace < last; ++subspace) words.refit(subspace, found, seed);
    });
    report(progress, "training codes", round + 1, rounds);
  }
  codec->set_words(backend.memory(), words.values());
  return codec;
}

/// Takes the gain with the least squared error, and rotates if that lowers the error clearly.
std::shared_ptr<const Codec> train_quantizer(kernels::Memory& memory, const Frame& frame,
                                             const kernels::Matrix& sample) {
  constexpr double worth_rotating = 0.8;
  const int width = kernels::padded_dim(frame.dim());
  const int block = std::min(width & -width, Quantizer::widest_block);
  const std::vector<float> values = typical_rows(frame, sample);
  const Fit plain = best_gain(values, width, 1);
  const Fit rotated = best_gain(values, width, block);
  const bool rotates = rotated.error < worth_rotating * plain.error;
  if (plain.error > 0) {
    log(LogLevel::debug, "a rotation leaves {:.2f} of the 8-bit codes' squared error, and is {}",
        rotated.error / plain.error, rotates ? "used" : "not used");
  }
  return std::make_shared<ScalarCodec>(
      memory, frame,
      ScalarParameters{.gain = (rotates ? rotated : plain).gain, .block = rotates ? block : 1});
}

}  // namespace

int default_code_bytes(int dim) {
  return std::min(kernels::padded_dim(kernels::ceil_div(dim, 4)), ProductParameters::pairs_in(dim));
}

std::int64_t sample_rows_for(const CodeRequest& request) {
  return match(
      request, [](ProductRequest) { return codebook_sample_rows; },
      [](ScalarRequest) { return quantizer_sample_rows; },
      [](const BitParameters&) { return std::int64_t{0}; });
}

bool is_scanned_as_bytes(const CodeRequest& request) {
  return match(
      request, [](ProductRequest) { return false; }, [](ScalarRequest) { return true; },
      [](const BitParameters&) { return false; });
}

std::shared_ptr<const Codec> train_codec(const Compute& compute, const Frame& frame,
                                         const Centroids& centroids, const kernels::Matrix& sample,
                                         const CodeRequest& request, Random& random,
                                         const Progress& progress) {
  return match(
      request,
      [&](ProductRequest product) {
        return train_codebook(compute, frame, centroids, sample, product.code_bytes, random,
                              progress);
      },
      [&](ScalarRequest) { return train_quantizer(compute.backend->memory(), frame, sample); },
      [&](const BitParameters& bits) {
        return make_codec(compute.backend->memory(), frame, centroids, bits);
      });
}

}  // namespace halfnn::engine
