#include "model/codec.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/staging.hpp"

namespace halfnn::engine {
namespace {

using kernels::Codebook;
using kernels::Half;

constexpr int table_pairs(int dim) { return kernels::round_up(CodecParameters::pairs_in(dim), 16); }

}  // namespace

Codec::Codec(kernels::Backend& backend, Frame frame, const Centroids& centroids,
             CodecParameters parameters)
    : frame_(std::move(frame)),
      parameters_(std::move(parameters)),
      shape_{.dim = frame_.dim(), .element = kernels::Element::f32, .frame = frame_.view()} {
  if (parameters_.code_bytes > 0) {
    shape_.book = {parameters_.code_bytes, CodecParameters::pairs_in(shape_.dim)};
    set_centres(backend, centroids);
    set_routes(backend);
    set_words(backend, std::move(parameters_.words));
    return;
  }
  host_origins_.resize(kernels::padded_dim(shape_.dim));
  zeros_ = uploaded(backend, std::span(host_origins_), "the frame");
  std::ranges::copy(frame_.offsets(), host_origins_.begin());
  const auto* zeros = reinterpret_cast<const float*>(zeros_.get());
  // In the frame, cosine ranks rows as l2 does.
  const bool products = shape_.frame.metric == kernels::Metric::ip;
  shape_.quantizer = {parameters_.gain, parameters_.block, shape_.frame, host_origins_.data()};
  shape_.element = kernels::Element::i8;
  shape_.frame = {products ? kernels::Metric::ip : kernels::Metric::l2, 0, 1, zeros, zeros};
}

void Codec::set_centres(kernels::Backend& backend, const Centroids& centroids) {
  const int width = kernels::padded_dim(shape_.dim);
  std::vector<Half> centres = centroids.as_rows();
  if (centres.empty()) centres.resize(width);  // One list is centred as the frame is.
  centres_ = uploaded(backend, std::span(centres), "the centroids");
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
  shape_.book.centres = centres_.get();
  shape_.book.host_origins = host_origins_.data();
  shape_.book.rounding = static_cast<float>(0x1p-23 * std::sqrt(squares));
}

void Codec::set_routes(kernels::Backend& backend) {
  std::vector<std::uint32_t> routes(kernels::padded_dim(shape_.dim) / 8);
  for (int four = 0; four < std::ssize(routes); ++four) {
    const std::uint32_t word = shape_.book.subspace_of(4 * four) / 4;
    routes[four] = word << 16U;
    for (int i = 0; i < 4; ++i) {
      const std::uint32_t byte = shape_.book.subspace_of(4 * four + i) - 4 * word;
      routes[four] |= byte << (4U * i) | byte / 4 << 31U;
    }
  }
  routes_ = uploaded(backend, std::span(routes), "the codebook");
  shape_.book.routes = reinterpret_cast<const std::uint32_t*>(routes_.get());
}

void Codec::set_words(kernels::Backend& backend, std::vector<Half> words) {
  Codebook& book = shape_.book;
  std::vector<Half> table(2 * table_pairs(shape_.dim) * Codebook::words);
  auto next = words.begin();
  for (int subspace = 0; subspace < book.code_bytes; ++subspace) {
    const int first = book.first_pair(subspace);
    const int last = book.first_pair(subspace + 1);
    for (int word = 0; word < Codebook::words; ++word) {
      for (int pair = first; pair < last; ++pair, next += 2) {
        std::copy_n(next, 2, &table[2 * (pair * Codebook::words + word)]);
      }
    }
  }
  table_ = uploaded(backend, std::span(table), "the codebook");
  host_words_.resize(words.size());
  std::ranges::transform(words, host_words_.begin(), kernels::Traits<Half>::widen);
  parameters_.words = std::move(words);
  book.table = table_.get();
  book.host_words = host_words_.data();
}

bool Codec::suits(const kernels::Matrix& rows, std::int64_t i) const {
  std::vector<float> row(kernels::padded_dim(shape_.dim));
  frame_.place(rows, i, std::span(row).first(shape_.dim));
  if (!Frame::is_typical(row)) return false;
  if (!shape_.quantizer) return true;
  kernels::rotate(row, parameters_.block);
  double clamped = 0;  // In squared steps, of which rounding takes a twelfth from each column.
  for (const float value : row) {
    const double beyond = std::abs(value * parameters_.gain) - kernels::Quantizer::largest;
    clamped += beyond > 0 ? beyond * beyond : 0;
  }
  constexpr double times_rounding = 64;
  return clamped <= times_rounding * shape_.dim / 12;
}

std::int64_t Codec::memory_bytes() const {
  if (!shape_.book) return std::ssize(host_origins_) * 4;
  return std::ssize(host_origins_) * 2 + table_pairs(shape_.dim) * Codebook::words * 4;
}

}  // namespace halfnn::engine
