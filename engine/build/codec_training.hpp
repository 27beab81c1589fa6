// Fits a codec to a sample of the rows.
#pragma once

#include <memory>
#include <variant>

#include "base/device.hpp"
#include "base/input.hpp"
#include "base/sampling.hpp"
#include "model/codec.hpp"

namespace halfnn::engine {

/// Asks for PQ codes of this many bytes.
struct ProductRequest {
  int code_bytes;
};

/// Asks for 8-bit codes.
struct ScalarRequest {};

using CodeRequest = std::variant<ProductRequest, ScalarRequest, BitParameters>;

/// The default is four columns to a byte, or fewer where a code's padding would otherwise go
/// unused.
int default_code_bytes(int dim);

/// The number of sampled rows that training the requested codes needs.
std::int64_t sample_rows_for(const CodeRequest& request);

/// Whether a scan of the requested codes multiplies bytes.
bool is_scanned_as_bytes(const CodeRequest& request);

/// The rows of `sample` must be in random order.
std::shared_ptr<const Codec> train_codec(const Compute& compute, const Frame& frame,
                                         const Centroids& centroids, const kernels::Matrix& sample,
                                         const CodeRequest& request, Random& random,
                                         const Progress& progress);

}  // namespace halfnn::engine
