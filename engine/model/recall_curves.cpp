#include "model/recall_curves.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace halfnn::engine {

RecallCurve RecallCurve::measure(std::span<const std::int32_t> ranks, std::int64_t stride,
                                 std::int64_t k, int lists) {
  // What each further probe adds to the sum over queries of hits, and of squared hits.
  std::vector<std::int64_t> more_hits(lists);
  std::vector<std::int64_t> more_squares(lists);
  std::vector<std::int64_t> hits_at(lists);
  std::vector<std::int32_t> used;
  for (std::int64_t first = 0; first < std::ssize(ranks); first += stride) {
    used.clear();
    for (const std::int32_t rank : ranks.subspan(first, k)) {
      if (hits_at[rank]++ == 0) used.push_back(rank);
    }
    std::ranges::sort(used);
    std::int64_t hits = 0;
    for (const std::int32_t rank : used) {
      more_hits[rank] += hits_at[rank];
      more_squares[rank] += hits_at[rank] * (2 * hits + hits_at[rank]);
      hits += hits_at[rank];
      hits_at[rank] = 0;
    }
  }

  const std::int64_t queries = std::ssize(ranks) / stride;
  RecallCurve curve{k, std::vector<float>(lists), std::vector<float>(lists)};
  std::int64_t hits = 0;
  std::int64_t squares = 0;
  for (int rank = 0; rank < lists; ++rank) {
    hits += more_hits[rank];
    squares += more_squares[rank];
    const double mean = static_cast<double>(hits) / static_cast<double>(queries * k);
    const double variance =
        static_cast<double>(squares) / static_cast<double>(queries * k * k) - mean * mean;
    curve.means[rank] = static_cast<float>(mean);
    curve.errors[rank] =
        static_cast<float>(std::sqrt(std::max(0.0, variance) / static_cast<double>(queries)));
  }
  return curve;
}

void RecallCurve::measure_finer(std::span<const std::int32_t> ranks, std::int64_t stride,
                                std::int64_t step, std::int64_t previous_k) {
  constexpr std::array finer_ks = {2, 3, 5, 7, 14, 20, 30, 50, 70, 140, 200, 300, 500, 700};
  const std::int64_t queries = std::ssize(ranks) / stride;
  std::vector<std::int64_t> hits_at(means.size());
  std::int64_t counted = 0;
  for (const std::int64_t own_k : finer_ks) {
    if (own_k <= previous_k || own_k >= k) continue;
    for (std::int64_t first = 0; first < std::ssize(ranks); first += stride) {
      for (std::int64_t i = counted; i < own_k / step; ++i) ++hits_at[ranks[first + i]];
    }
    counted = own_k / step;
    Finer& own = finer.emplace_back(Finer{own_k, std::vector<float>(means.size())});
    std::int64_t hits = 0;
    for (std::size_t rank = 0; rank < means.size(); ++rank) {
      hits += hits_at[rank];
      own.means[rank] =
          static_cast<float>(static_cast<double>(hits) / static_cast<double>(queries * counted));
    }
  }
}

int RecallCurve::probes_for(double recall) const {
  constexpr double allowed_shortfall = 0.01;
  constexpr double sure_errors = 2.5;
  auto at = std::ranges::lower_bound(means, static_cast<float>(recall)) - means.begin();
  while (at < std::ssize(means) &&
         means[at] - sure_errors * errors[at] < recall - allowed_shortfall) {
    ++at;
  }
  return static_cast<int>(std::min(at + 1, std::ssize(means)));
}

std::optional<double> finer_limit(std::span<const RecallCurve> curves, std::int64_t k,
                                  std::int64_t entry) {
  // The means are noisy, and should cost effort only where they show a real fall.
  constexpr double noise = 0.003;
  const auto above = std::ranges::lower_bound(curves, k, {}, &RecallCurve::k);
  if (above == curves.end() || above->k == k || above->finer.empty()) return std::nullopt;
  const auto point = [&](const auto& curve) {
    return std::pair(1 / static_cast<double>(curve.k), double{curve.means[entry]});
  };
  const auto next = std::ranges::lower_bound(above->finer, k, {}, &RecallCurve::Finer::k);
  const auto [from, high] = next == above->finer.begin() ? point(above[-1]) : point(next[-1]);
  const auto [to, low] = next == above->finer.end() ? point(*above) : point(*next);
  // If the neighbours between two values of k are equally hard to find, recall is linear in 1 / k.
  // The nearer ones are easier, so this errs low.
  return std::lerp(high, low, (1 / static_cast<double>(k) - from) / (to - from)) + noise;
}

int probes_for(std::span<const RecallCurve> curves, std::int64_t k, double recall,
               double list_rows) {
  const auto lists = static_cast<double>(curves.front().means.size());
  if (recall >= 1) return static_cast<int>(lists);
  const auto above = std::ranges::lower_bound(curves, k, {}, &RecallCurve::k);
  if (above != curves.end() && above->k == k) return above->probes_for(recall);

  const RecallCurve& below = *(above - 1);
  const double known = below.probes_for(recall);
  const double growth = static_cast<double>(k) / static_cast<double>(below.k);
  double probes = 0;
  if (above == curves.end()) {
    // Beyond the last curve this errs on the high side, since measured probes grow more slowly than
    // the square root of k.
    probes = known * std::sqrt(growth) + 2 * static_cast<double>(k - below.k) / list_rows;
  } else {
    // Probes are usually convex in log k, so this errs on the high side.
    const double span = static_cast<double>(above->k) / static_cast<double>(below.k);
    probes = std::lerp(known, above->probes_for(recall), std::log(growth) / std::log(span));
  }
  auto enough = static_cast<int>(std::min(std::ceil(probes), lists));
  while (enough < lists && finer_limit(curves, k, enough - 1).value_or(1) < recall) ++enough;
  return enough;
}

}  // namespace halfnn::engine
