// Holds what turns rows into codes and back, on the host and in a back end's memory.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "model/centroids.hpp"

namespace halfnn::engine {

/// What training decides for product quantisation. See kernels::Codebook.
struct ProductParameters {
  int code_bytes = 0;
  /// The codebook's words, in the order of `Codebook::host_words`.
  std::vector<kernels::Half> words{};

  static constexpr int pairs_in(int dim) { return (dim + 1) / 2; }
  static constexpr int values_in_words(int dim) {
    return 2 * pairs_in(dim) * kernels::Codebook::words;
  }
};

/// What training decides for 8-bit codes. See kernels::Quantizer.
struct ScalarParameters {
  float gain = 0;
  int block = 1;
};

/// What a build decides for bit codes, which need no training. See kernels::BitCode.
struct BitParameters {
  int bits = 1;
  std::uint64_t seed = 0;
  bool second_lists = false;
  /// Whether the build added the codes by itself. They then only make searches for a recall
  /// quicker, and the index is in all other ways an uncompressed one.
  bool automatic = false;

  /// The number of codes that each row has.
  int copies() const { return second_lists ? 2 : 1; }

  /// The code without its tables, which is enough to tell its size.
  kernels::BitCode shape(int dim) const { return {bits, kernels::BitCode::width_for(dim)}; }
};

using CodecParameters = std::variant<ProductParameters, ScalarParameters, BitParameters>;

/// The bytes of one row's code, as a file holds it.
int code_bytes_of(const CodecParameters& parameters, int dim);

/// Owns the tables that the kernels::Encoding of compressed lists points to.
class Codec {
 public:
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  virtual ~Codec() = default;

  const CodecParameters& parameters() const { return parameters_; }

  virtual kernels::Encoding encoding() const = 0;

  /// Whether row `i`, in host memory, lies in the range that the codes were trained on.
  virtual bool suits(const kernels::Matrix& rows, std::int64_t i) const = 0;

  /// The bytes that the tables take in the back end's memory.
  virtual std::int64_t memory_bytes() const = 0;

 protected:
  Codec(Frame frame, CodecParameters parameters)
      : frame_(std::move(frame)), parameters_(std::move(parameters)) {}

  /// Returns row `i` in the frame, padded.
  std::vector<float> placed(const kernels::Matrix& rows, std::int64_t i) const;

  Frame frame_;
  CodecParameters parameters_;
};

std::shared_ptr<const Codec> make_codec(kernels::Memory& memory, const Frame& frame,
                                        const Centroids& centroids, CodecParameters parameters);

class ProductCodec final : public Codec {
 public:
  ProductCodec(kernels::Memory& memory, Frame frame, const Centroids& centroids,
               ProductParameters parameters);

  /// Replaces the words. Only training may do so, since lists share their codec.
  void set_words(kernels::Memory& memory, std::vector<kernels::Half> words);

  const kernels::Codebook& book() const { return book_; }
  kernels::Encoding encoding() const override { return book_; }
  bool suits(const kernels::Matrix& rows, std::int64_t i) const override;
  std::int64_t memory_bytes() const override;

 private:
  void set_centres(kernels::Memory& memory, const Centroids& centroids);
  void set_routes(kernels::Memory& memory);

  kernels::Codebook book_;  ///< This points into the members that follow.
  kernels::Buffer table_;
  kernels::Buffer centres_;
  kernels::Buffer routes_;
  std::vector<float> host_words_;
  std::vector<float> host_origins_;
};

class ScalarCodec final : public Codec {
 public:
  ScalarCodec(kernels::Memory& memory, Frame frame, ScalarParameters parameters);

  kernels::Encoding encoding() const override { return quantizer_; }
  bool suits(const kernels::Matrix& rows, std::int64_t i) const override;
  std::int64_t memory_bytes() const override { return std::ssize(host_offsets_) * 4; }

 private:
  std::vector<float> host_offsets_;
  kernels::Buffer zeros_;
  kernels::Quantizer quantizer_;
};

class BitCodec final : public Codec {
 public:
  BitCodec(kernels::Memory& memory, Frame frame, const Centroids& centroids,
           BitParameters parameters);

  kernels::Encoding encoding() const override { return code_; }
  bool suits(const kernels::Matrix& /*rows*/, std::int64_t /*i*/) const override { return true; }
  std::int64_t memory_bytes() const override {
    return 4 * (std::ssize(signs_) + std::ssize(centres_));
  }

 private:
  kernels::BitCode code_;  ///< This points into the members that follow, and into the frame.
  std::vector<float> signs_;
  std::vector<float> centres_;
  // A back end off the host needs these three too.
  Centroids centroids_;
  kernels::Buffer resident_signs_;
  kernels::Buffer resident_centres_;
};

}  // namespace halfnn::engine
