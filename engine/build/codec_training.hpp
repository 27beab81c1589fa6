// Fits a codec to a sample of the rows.
#pragma once

#include <memory>

#include "base/device.hpp"
#include "base/input.hpp"
#include "base/sampling.hpp"
#include "model/codec.hpp"

namespace halfnn::engine {

/// 256 for each word. More change the codes' error by a fraction of a percent.
inline constexpr std::int64_t codebook_sample_rows = 65'536;
inline constexpr std::int64_t quantizer_sample_rows = 2048;

/// Four columns to a byte, or fewer where a code's padding would otherwise go unused.
int default_code_bytes(int dim);

/// By k-means in each subspace. The sample is in random order.
std::shared_ptr<const Codec> train_codebook(const Compute& compute, const Frame& frame,
                                            const Centroids& centroids,
                                            const kernels::Matrix& sample, int code_bytes,
                                            Random& random, const Progress& progress);

/// Takes the gain with the least squared error, and rotates if that lowers it clearly.
std::shared_ptr<const Codec> train_quantizer(kernels::Backend& backend, const Frame& frame,
                                             const kernels::Matrix& sample);

}  // namespace halfnn::engine
