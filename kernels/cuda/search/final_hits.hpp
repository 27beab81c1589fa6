// Turns hits whose keys are final into results, for any k.
#pragma once

#include "cuda/runtime/carver.hpp"
#include "cuda/select/selection.hpp"
#include "cuda/select/sort.hpp"

namespace halfnn::kernels::gpu {

/// The hits of some queries, and what sorting them needs.
struct FinalHits {
  FinalHits(Carver& carver, std::int64_t queries, int capacity, int k)
      : survivors{nullptr, carver.take<int>(queries), carver.take<Hit>(queries * capacity),
                  capacity},
        spare(k > most_block_k ? carver.take<Hit>(SortBuffer::spare_for(queries * capacity))
                               : nullptr) {}

  /// Writes the results, or signals an overflow. If k is more than `most_block_k`, every query's
  /// room must be full, with placeholders if need be.
  void select(const Comparison& comparison, const Results& results, Signals* signals,
              Chain chain) const {
    if (spare == nullptr)
      return select_best(comparison, survivors, false, results, &signals->overflowed, chain);
    const SortBuffer buffer{.hits = survivors.hits,
                            .capacity = comparison.queries.count * survivors.capacity,
                            .spare = spare,
                            .members = static_cast<int>(comparison.queries.count)};
    keep_best(buffer.capacity, results.k, buffer, chain.stream);
    write_sorted(buffer, results, chain.stream);
  }

  Survivors survivors;
  Hit* spare;
};

}  // namespace halfnn::kernels::gpu
