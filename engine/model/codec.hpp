// Holds what turns rows into codes and back, on the host and in a back end's memory.
#pragma once

#include <cstdint>
#include <vector>

#include "model/centroids.hpp"

namespace halfnn::engine {

/// All that training decides. See kernels::Codebook and kernels::Quantizer.
struct CodecParameters {
  int code_bytes = 0;  ///< 0 for 8-bit codes, which use the next two.
  float gain = 0;
  int block = 1;
  std::vector<kernels::Half> words{};  ///< In the order of `Codebook::host_words`.

  static constexpr int pairs_in(int dim) { return (dim + 1) / 2; }
  static constexpr int values_in_words(int dim) {
    return 2 * pairs_in(dim) * kernels::Codebook::words;
  }
};

class Codec {
 public:
  Codec(kernels::Backend& backend, Frame frame, const Centroids& centroids,
        CodecParameters parameters);
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;

  /// Only for training.
  void set_words(kernels::Backend& backend, std::vector<kernels::Half> words);

  const CodecParameters& parameters() const { return parameters_; }

  /// Lists of these codes, with no table.
  const kernels::Lists& shape() const { return shape_; }

  /// Whether row `i`, in host memory, lies in the range that the codes were trained on.
  bool suits(const kernels::Matrix& rows, std::int64_t i) const;

  std::int64_t memory_bytes() const;

 private:
  void set_centres(kernels::Backend& backend, const Centroids& centroids);
  void set_routes(kernels::Backend& backend);

  Frame frame_;
  CodecParameters parameters_;
  std::vector<float> host_words_;
  std::vector<float> host_origins_;  ///< For 8-bit codes, the padded offsets.
  kernels::Buffer table_;
  kernels::Buffer centres_;
  kernels::Buffer routes_;
  kernels::Buffer zeros_;
  kernels::Lists shape_;
};

}  // namespace halfnn::engine
