// The two kinds of search, each run on a file of queries block by block.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "frontend/query/batch.hpp"

namespace halfnn::cli {

class Searcher {
 public:
  virtual ~Searcher() = default;

  /// The number of neighbours for each query, or 0 for a range search.
  virtual std::int64_t k() const = 0;

  /// May be called for several batches at once.
  virtual void search(Batch& batch) const = 0;

  /// Counts the results of a batch. Batches come in order.
  virtual void tally(const Batch& batch) = 0;

  /// Adds its facts to the summary, and returns them for the closing line.
  virtual std::string report(Json& summary) const = 0;
};

/// Makes the kind of searcher that the command asks for. The arguments must outlive the searcher.
std::unique_ptr<Searcher> make_searcher(const SearchCommand& command, const Common& common,
                                        Searchable& index, const datasets::Reader& queries);

}  // namespace halfnn::cli
