#include "audit/estimate.hpp"

#include <algorithm>
#include <cmath>

namespace halfnn::engine {

Verdict Estimate::judged_by(double goal, bool complete) const {
  // A growing sample is judged several times, so an early verdict of a miss needs more errors.
  const double sure_errors = complete ? 2.5 : 3;
  constexpr double likely_errors = 1.645;
  if (mean - likely_errors * error >= goal - recall_tolerance) return Verdict::reached;
  if (mean + sure_errors * error < goal && mean < goal - recall_tolerance / 2)
    return Verdict::missed;
  if (!complete) return Verdict::unclear;
  return mean < goal - recall_tolerance ? Verdict::missed : Verdict::reached;
}

bool Estimate::assures(double goal) const {
  constexpr double sure_errors = 3;
  return mean == 1 || (mean >= goal && mean - sure_errors * error >= goal - recall_tolerance);
}

void Tally::Sums::add(double share, double weight) {
  weights += weight;
  found += share * weight;
  squared_weights += weight * weight;
  weighted_found += share * weight * weight;
  squared_found += share * share * weight * weight;
}

Estimate Tally::Sums::estimate(std::int64_t queries) const {
  const double mean = found / weights;
  const double residuals =
      squared_found - 2 * mean * weighted_found + mean * mean * squared_weights;
  // A sample can miss the rare query that finds nothing, so half of one is always allowed for.
  const double unseen = std::pow(squared_weights / weights, 2) / 2;
  return {mean, std::sqrt(std::max(0.0, residuals) + unseen) / weights, queries};
}

void Tally::add(std::int64_t found, std::int64_t wanted) {
  ++queries_;
  if (wanted == 0) return;
  const double share = static_cast<double>(std::min(found, wanted)) / static_cast<double>(wanted);
  by_query_.add(share, 1);
  by_hit_.add(share, static_cast<double>(wanted));
}

Estimate Tally::estimate() const {
  // Queries that had nothing to find say nothing of the others.
  if (by_query_.weights == 0) return {1, 1, queries_};
  return std::ranges::min(by_query_.estimate(queries_), by_hit_.estimate(queries_), {},
                          &Estimate::mean);
}

}  // namespace halfnn::engine
