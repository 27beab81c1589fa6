// Keys: 32 bits that order a query's hits, and from which its distances are reported.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "kernels/frame.hpp"

namespace halfnn::kernels {

inline constexpr std::uint32_t sign_bit = 0x80000000U;

/// Does what std::bit_cast does, on which nvcc fails in device templates.
template <class To, class From>
HALFNN_ANYWHERE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

/// Maps floats to unsigned numbers that sort in the same order.
HALFNN_ANYWHERE inline std::uint32_t ordered_bits(float value) {
  const auto bits = bits_as<std::uint32_t>(value);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

HALFNN_ANYWHERE inline float from_ordered_bits(std::uint32_t bits) {
  return bits_as<float>((bits & sign_bit) != 0 ? bits ^ sign_bit : ~bits);
}

/// The sums from which a distance is computed directly. They are in float64, where the product of
/// two floats is exact and cannot overflow.
struct DirectSums {
  double cross = 0;        ///< The sum of squared differences under l2, and else of products.
  double row_squares = 0;  ///< The row's squared length, which only cosine needs.
};

/// The quantity by which rows are ranked.
enum class Distance : std::uint8_t {
  metric,  ///< The metric's own value, which under l2 is a squared distance.
  root,    ///< The root of a squared l2 distance.
};

/// What a search writes for each hit.
enum class OutputForm : std::uint8_t {
  distances,  ///< The row's id and its distance.
  keys,       ///< The row's id, and the bits of its key in the place of a float.
  addresses,  ///< The row's `address_of` in the place of its id, and its key.
};

/// Computes keys, and the distances that they stand for.
///
/// A key holds the exact integer if the query is ranked in integers, and otherwise the float that
/// is reported. No key is all ones.
struct Ranking {
  Metric metric = Metric::l2;
  Distance ranked_by = Distance::metric;
  OutputForm form = OutputForm::distances;

  constexpr bool takes_root() const { return ranked_by == Distance::root; }
  constexpr bool gives_addresses() const { return form == OutputForm::addresses; }

  static constexpr std::uint32_t key_of_product(std::int32_t product) {
    return static_cast<std::uint32_t>(-product) ^ sign_bit;
  }

  HALFNN_ANYWHERE std::uint32_t key(const QueryFacts& query, const DirectSums& sums) const {
    if (query.in_integers) {
      return metric == Metric::ip ? key_of_product(static_cast<std::int32_t>(sums.cross))
                                  : static_cast<std::uint32_t>(sums.cross);
    }
    double value = -sums.cross;
    if (metric == Metric::l2) value = takes_root() ? std::sqrt(sums.cross) : sums.cross;
    if (metric == Metric::cosine) {
      const double lengths = std::sqrt(query.squares * sums.row_squares);
      value = lengths == 0 ? 1 : std::fmin(std::fmax(1 - sums.cross / lengths, 0.0), 2.0);
    }
    return ordered_bits(static_cast<float>(value) + 0.0F);  // -0 and 0 must tie.
  }

  /// The value that the output form reports for a key.
  HALFNN_ANYWHERE float distance(const QueryFacts& query, std::uint32_t key) const {
    if (form != OutputForm::distances) return bits_as<float>(key);
    if (!query.in_integers) return from_ordered_bits(key);
    if (metric == Metric::ip) return static_cast<float>(static_cast<std::int32_t>(key ^ sign_bit));
    return static_cast<float>(takes_root() ? std::sqrt(static_cast<double>(key)) : key);
  }
};

}  // namespace halfnn::kernels
