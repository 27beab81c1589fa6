// Joins the single queries of many threads into batches.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>

#include "halfnn/index.hpp"

namespace halfnn {

namespace engine {
class QueryQueue;
}

struct BatcherOptions {
  std::int64_t max_batch = 128;
  /// Calls in progress at once. One more fails at once with `ErrorCode::busy`.
  std::int64_t max_pending = 4096;
  /// The longest that a query waits for its batch to start. It waits at all only while two earlier
  /// batches are running.
  std::chrono::microseconds max_wait{500};
};

/// Any number of threads may search at once, and each gets what `Index::search` would give it. A
/// bad query fails only its own call. There is no background thread: one of the callers runs each
/// batch.
class HALFNN_API Batcher {
 public:
  /// Follows the index's updates, and keeps it alive. `search` takes no report and no stream.
  explicit Batcher(const Index& index, const SearchOptions& search = {},
                   const BatcherOptions& options = {});

  /// `query` is one row in host memory.
  Neighbors search(View query) const;

  /// Writes k values to the start of each buffer, in host memory.
  void search(View query, std::span<std::int64_t> ids, std::span<float> distances) const;

 private:
  engine::QueryQueue& queue() const;

  std::shared_ptr<engine::QueryQueue> queue_;
};

}  // namespace halfnn
