// Tells the queries whose neighbours bit codes could not tell apart.
//
// A query's true k-th distance usually lies inside the range of the estimates that were reranked.
// If it lies far outside, the estimates differ by less than their error, and the codes that were
// left out are as likely to be neighbours as those that were taken. That happens in a group of near
// copies that is larger than the rerank. Such a query would miss most of its neighbours, and a row
// would not even find itself, though the mean recall might hardly show it.
#pragma once

#include "kernels/ranking.hpp"

namespace halfnn::kernels {

/// What a rerank has shown of one query.
struct RerankedQuery {
  /// A query in doubt is compared with every row of this many lists. They are the first that hold
  /// the rows of its codes, in the order of the estimates.
  static constexpr int lists_in_doubt = 2;

  float first = 0;  ///< The lowest estimate.
  float last = 0;   ///< The highest estimate that was reranked.
  float kth = 0;    ///< The true k-th distance, as it is reported.
  // Only ip needs the query's squared length, and its product with the frame's offsets.
  double squares = 0;
  double with_offsets = 0;

  HALFNN_ANYWHERE bool is_in_doubt(const Frame& frame, bool takes_root) const {
    // Ordinary queries come near one range, and each one in doubt costs as much as dozens of
    // others.
    constexpr double most_ranges = 1.5;
    const double distance = takes_root ? static_cast<double>(kth) * kth : kth;
    const double scale = frame.scale;
    const double in_frame =
        frame.metric == Metric::ip
            ? frame.query_multiplier(squares) * (distance * scale - with_offsets)
            : (frame.metric == Metric::cosine ? 2 : 1) * distance * scale * scale;
    return !(std::fabs(in_frame - first) < most_ranges * (static_cast<double>(last) - first));
  }
};

}  // namespace halfnn::kernels
