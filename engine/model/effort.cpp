// A true neighbour is found if its list is probed and its code is among those reranked. The two
// chances are measured separately and multiplied. The product underestimates recall, because the
// same marginal neighbours tend to fail both tests, and because a code has fewer rivals in the
// probed lists than in the whole index.
#include "model/effort.hpp"

#include <algorithm>
#include <cmath>

#include "base/fail.hpp"

namespace halfnn::engine {
namespace {

void check(const SearchOptions& options, const Measures& index) {
  constexpr ErrorCode invalid = ErrorCode::invalid_argument;
  if (options.k < 1 || options.k > max_k) {
    fail(invalid, "k is {}; it must be from 1 to {}", options.k, max_k);
  }
  if (options.recall && options.probes) fail(invalid, "give either recall or probes, not both");
  if (options.probes.value_or(1) < 1) {
    fail(invalid, "probes is {}; it must be at least 1", *options.probes);
  }
  if (const double recall = options.recall.value_or(1); !(recall > 0 && recall <= 1)) {
    fail(invalid, "recall is {}; it must be above 0 and at most 1", recall);
  }
  const std::int64_t depth = options.rerank.value_or(0);
  if (depth == 0) return;
  if (depth < options.k || depth > max_k) {
    fail(invalid, "rerank is {}; unless it turns reranking off, it must be from k = {} to {}",
         depth, options.k, max_k);
  }
  if (!index.has_originals) {
    fail(invalid, "rerank is {}, but the index has dropped the original rows that it needs", depth);
  }
}

int probes_at(const Measures& index, std::int64_t k, double recall) {
  if (index.by_probes.empty() || index.rows == 0) return index.lists;
  return probes_for(index.by_probes, k, recall, static_cast<double>(index.rows) / index.lists);
}

/// The curve with the largest k that does not exceed `k`.
auto curve_below(std::span<const RecallCurve> curves, std::int64_t k) {
  return std::ranges::upper_bound(curves, k, {}, &RecallCurve::k) - 1;
}

std::int64_t deepest(const Measures& index, std::int64_t k) {
  const RecallCurve& last = index.by_depth.back();
  const std::int64_t measured = (std::ssize(last.means) - 1) * std::max(k, last.k) / last.k;
  return std::clamp(measured, k, max_k);
}

/// The recall of the codes that a choice of depth may count on.
double assured_recall(const Measures& index, std::int64_t k, std::int64_t depth) {
  const double recall = index.code_recall(k, depth);
  if (depth >= index.rows) return recall;
  const std::int64_t entry = std::min(depth, std::ssize(index.by_depth.front().means) - 1) - 1;
  return std::min(recall, finer_limit(index.by_depth, k, entry).value_or(1));
}

std::optional<int> depth_for(const Measures& index, std::int64_t k, double recall) {
  std::int64_t low = k;
  std::int64_t high = deepest(index, k);
  if (assured_recall(index, k, high) < recall) return std::nullopt;
  while (low < high) {
    const std::int64_t middle = (low + high) / 2;
    if (assured_recall(index, k, middle) >= recall) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return static_cast<int>(low);
}

/// Chooses a rerank depth. `misses` is the share of true neighbours that the search may lose, and
/// the codes and the probes divide it between them. The codes get a small part where a shallow
/// rerank achieves that, as with 8-bit codes, and a larger part otherwise.
std::optional<int> depth_within(const Measures& index, std::int64_t k, double misses) {
  if (const auto cheap = depth_for(index, k, 1 - misses / 20); cheap && *cheap <= 2 * k + 4)
    return cheap;
  const auto usual = index.lists == 1 ? std::nullopt : depth_for(index, k, 1 - misses / 3);
  return usual ? usual : depth_for(index, k, 1 - 0.8 * misses);
}

/// Chooses the rerank depth of a search that gives `probes`, as if it had asked for a recall that
/// so many probes can reach.
int depth_to_match(const Measures& index, std::int64_t k, int probes) {
  const double of_lists =
      index.by_probes.empty() ? 1 : curve_below(index.by_probes, k)->means[probes - 1];
  return depth_within(index, k, std::clamp(1.5 * (1 - of_lists), 0.003, 0.3))
      .value_or(deepest(index, k));
}

/// Chooses the probes and the rerank depth for a recall. If no depth is known to reach it, the
/// search scans the originals instead of the codes.
Effort reranking_for(const Measures& index, std::int64_t k, double recall) {
  if (recall < 1 && !index.borrows_depths && (index.lists == 1 || !index.by_probes.empty())) {
    if (const auto depth = depth_within(index, k, 1 - recall)) {
      return {probes_at(index, k, recall / assured_recall(index, k, *depth)), true, *depth};
    }
  }
  return {probes_at(index, k, recall)};
}

}  // namespace

double Measures::code_recall(std::int64_t k, std::int64_t depth) const {
  if (by_depth.empty() || depth >= rows) return 1;
  // A curve's last entry counts every neighbour that lay deeper than was measured, so it is never
  // read.
  const auto at = [](const RecallCurve& curve, std::int64_t deep) {
    return curve.means[std::clamp<std::int64_t>(deep, 1, std::ssize(curve.means) - 1) - 1];
  };
  // The measured curves on either side of k each give an estimate that errs low. A smaller k
  // usually needs a depth that is a larger multiple of itself, and a larger k needs a greater depth
  // outright.
  const auto below = curve_below(by_depth, k);
  const float scaled = at(*below, depth * below->k / k);
  return below->k == k || below + 1 == by_depth.end() ? scaled
                                                      : std::max(scaled, at(below[1], depth));
}

Effort Measures::effort_for(const SearchOptions& options) const {
  check(options, *this);
  const std::int64_t k = options.k;
  const double recall = options.recall.value_or(default_recall);
  const int probes = options.probes
                         ? static_cast<int>(std::min<std::int64_t>(*options.probes, lists))
                         : probes_at(*this, k, recall);
  const bool chooses_depth = has_originals && !options.rerank;
  if (!has_codes || (chooses_depth && by_depth.empty())) return {probes};
  if (chooses_depth) {
    return options.probes ? Effort{probes, true, depth_to_match(*this, k, probes)}
                          : reranking_for(*this, k, recall);
  }
  const auto depth = static_cast<int>(options.rerank.value_or(0));
  if (options.probes) return {probes, true, depth};
  const double ceiling = code_recall(k, std::max<std::int64_t>(k, depth));
  if (ceiling < recall) return {probes, true, depth, ceiling};
  return {probes_at(*this, k, recall / ceiling), true, depth};
}

Effort Measures::boosted(Effort effort, const SearchOptions& options, const Boost& boost) const {
  effort.probes =
      static_cast<int>(std::min<double>(lists, std::ceil(effort.probes * boost.probes)));
  if (boost.depth == 1 || !may_deepen(effort, options)) return effort;
  const double depth = std::ceil(effort.depth * boost.depth);
  if (depth > static_cast<double>(deepest_rerank(options.k))) return {effort.probes};
  effort.depth = static_cast<int>(depth);
  return effort;
}

}  // namespace halfnn::engine
