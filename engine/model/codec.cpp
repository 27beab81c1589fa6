#include "model/codec.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/match.hpp"
#include "base/staging.hpp"
#include "kernels/bits/coder.hpp"

namespace halfnn::engine {
namespace {

using kernels::Codebook;
using kernels::Half;

constexpr int table_pairs(int dim) {
  return kernels::round_up(ProductParameters::pairs_in(dim), 16);
}

}  // namespace

int code_bytes_of(const CodecParameters& parameters, int dim) {
  return match(
      parameters, [](const ProductParameters& product) { return product.code_bytes; },
      [&](const ScalarParameters&) { return kernels::padded_dim(dim); },
      [&](const BitParameters& bits) { return bits.shape(dim).code_bytes(); });
}

std::shared_ptr<const Codec> make_codec(kernels::Memory& memory, const Frame& frame,
                                        const Centroids& centroids, CodecParameters parameters) {
  return match(
      parameters,
      [&](ProductParameters& product) -> std::shared_ptr<const Codec> {
        return std::make_shared<ProductCodec>(memory, frame, centroids, std::move(product));
      },
      [&](ScalarParameters& scalar) -> std::shared_ptr<const Codec> {
        return std::make_shared<ScalarCodec>(memory, frame, scalar);
      },
      [&](BitParameters& bits) -> std::shared_ptr<const Codec> {
        return std::make_shared<BitCodec>(memory, frame, centroids, bits);
      });
}

std::vector<float> Codec::placed(const kernels::Matrix& rows, std::int64_t i) const {
  std::vector<float> row(kernels::padded_dim(frame_.dim()));
  frame_.place(rows, i, std::span(row).first(frame_.dim()));
  return row;
}

ProductCodec::ProductCodec(kernels::Memory& memory, Frame frame, const Centroids& centroids,
                           ProductParameters parameters)
    : Codec(std::move(frame), ProductParameters{parameters.code_bytes}),
      book_{parameters.code_bytes, ProductParameters::pairs_in(frame_.dim())} {
  set_centres(memory, centroids);
  set_routes(memory);
  set_words(memory, std::move(parameters.words));
}

void ProductCodec::set_centres(kernels::Memory& memory, const Centroids& centroids) {
  const int width = kernels::padded_dim(frame_.dim());
  std::vector<Half> centres = centroids.as_rows();
  // An index of one list has no centroids, so its codes are relative to the frame's origin.
  if (centres.empty()) centres.resize(width);
  centres_ = uploaded(memory, std::span(centres), "the centroids");
  std::vector<float> offsets = frame_.offsets();
  offsets.resize(width);
  host_origins_.resize(centres.size());
  for (std::size_t first = 0; first < centres.size(); first += width) {
    for (int d = 0; d < width; ++d) {
      host_origins_[first + d] = kernels::Traits<Half>::widen(centres[first + d]) - offsets[d];
    }
  }
  double squares = 0;
  for (const double offset : offsets) squares += offset * offset;
  book_.centres = centres_.get();
  book_.host_origins = host_origins_.data();
  book_.rounding = static_cast<float>(0x1p-23 * std::sqrt(squares));
}

void ProductCodec::set_routes(kernels::Memory& memory) {
  std::vector<std::uint32_t> routes(kernels::padded_dim(frame_.dim()) / 8);
  for (int four = 0; four < std::ssize(routes); ++four) {
    const std::uint32_t word = book_.subspace_of(4 * four) / 4;
    routes[four] = word << 16U;
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t byte = book_.subspace_of(4 * four + i) - 4 * word;
      routes[four] |= byte << (4U * i) | byte / 4 << 31U;
    }
  }
  routes_ = uploaded(memory, std::span(routes), "the codebook");
  book_.routes = reinterpret_cast<const std::uint32_t*>(routes_.get());
}

void ProductCodec::set_words(kernels::Memory& memory, std::vector<Half> words) {
  std::vector<Half> table(2 * table_pairs(frame_.dim()) * Codebook::words);
  auto next = words.begin();
  for (int subspace = 0; subspace < book_.code_bytes; ++subspace) {
    const int first = book_.first_pair(subspace);
    const int last = book_.first_pair(subspace + 1);
    for (int word = 0; word < Codebook::words; ++word) {
      for (int pair = first; pair < last; ++pair, next += 2) {
        std::copy_n(next, 2, &table[2 * (pair * Codebook::words + word)]);
      }
    }
  }
  table_ = uploaded(memory, std::span(table), "the codebook");
  host_words_.resize(words.size());
  std::ranges::transform(words, host_words_.begin(), kernels::Traits<Half>::widen);
  std::get<ProductParameters>(parameters_).words = std::move(words);
  book_.table = table_.get();
  book_.host_words = host_words_.data();
}

bool ProductCodec::suits(const kernels::Matrix& rows, std::int64_t i) const {
  return Frame::is_typical(placed(rows, i));
}

std::int64_t ProductCodec::memory_bytes() const {
  return std::ssize(host_origins_) * 2 + table_pairs(frame_.dim()) * Codebook::words * 4;
}

ScalarCodec::ScalarCodec(kernels::Memory& memory, Frame frame, ScalarParameters parameters)
    : Codec(std::move(frame), parameters),
      host_offsets_(kernels::padded_dim(frame_.dim())),
      zeros_(uploaded(memory, std::span(host_offsets_), "the frame")),
      quantizer_{parameters.gain, parameters.block, frame_.view(), host_offsets_.data(),
                 reinterpret_cast<const float*>(zeros_.get())} {
  std::ranges::copy(frame_.offsets(), host_offsets_.begin());
}

bool ScalarCodec::suits(const kernels::Matrix& rows, std::int64_t i) const {
  std::vector<float> row = placed(rows, i);
  if (!Frame::is_typical(row)) return false;
  kernels::rotate(row, quantizer_.block);
  // The row suits the codes unless clamping costs far more than rounding does. Both errors are
  // counted in squared quantisation steps, and rounding costs 1/12 in each column.
  double clamped = 0;
  for (const float value : row) {
    const double beyond = std::abs(value * quantizer_.gain) - kernels::Quantizer::largest;
    clamped += beyond > 0 ? beyond * beyond : 0;
  }
  constexpr double times_rounding = 64;
  return clamped <= times_rounding * frame_.dim() / 12;
}

BitCodec::BitCodec(kernels::Memory& memory, Frame frame, const Centroids& centroids,
                   BitParameters parameters)
    : Codec(std::move(frame), parameters), code_(parameters.shape(frame_.dim())) {
  const int dim = frame_.dim();
  // An index of one list has no centroids, so its codes are relative to the frame's origin.
  code_.centroids = std::max(1, centroids.table().count);
  signs_.resize(kernels::BitCode::rounds * code_.width);
  centres_.resize(std::int64_t{code_.centroids} * code_.width);
  kernels::draw_signs(parameters.seed, signs_);
  code_.signs = signs_.data();
  code_.centres = centres_.data();
  code_.offsets = frame_.offsets().data();
  const std::vector<Half> rows = centroids.as_rows();
  std::vector<float> spare(code_.width);
  for (std::int64_t c = 0; c < centroids.table().count; ++c) {
    float* centre = &centres_[c * code_.width];
    const Half* row = &rows[c * kernels::padded_dim(dim)];
    std::transform(row, row + dim, centre, kernels::Traits<Half>::widen);
    kernels::rotate(code_, centre, spare.data());
  }
  if (memory.on_host()) return;
  centroids_ = centroids;
  resident_signs_ = uploaded(memory, std::span(signs_), "the rotation");
  resident_centres_ = uploaded(memory, std::span(centres_), "the centroids");
  const auto* centres = reinterpret_cast<const float*>(resident_centres_.get());
  // The origin is zeros in every form.
  const kernels::CentroidRows origin{resident_centres_.get(), centres, 0};
  code_.resident = {reinterpret_cast<const float*>(resident_signs_.get()), centres,
                    centroids.table().count == 0 ? origin : centroids.table().rows};
}

}  // namespace halfnn::engine
