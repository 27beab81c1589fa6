// Writes the results of a search.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "halfnn/datasets/writer.hpp"

namespace halfnn::datasets {

class HALFNN_DATASETS_API ResultWriter {
 public:
  /// Throws unless the format is hdf5, npy, ivecs, ibin, csv or tsv. Of these npy and ivecs keep
  /// the ids alone. ibin squares the distances if `metric` is "euclidean"; it may be empty if
  /// unknown.
  static std::unique_ptr<ResultWriter> open(const Destination& destination, std::int64_t queries,
                                            std::int64_t k, const std::string& metric);
  virtual ~ResultWriter() = default;

  /// Appends k values for each of some queries.
  virtual void write(std::span<const std::int64_t> ids, std::span<const float> distances) = 0;

  virtual void close() = 0;
};

/// Lines of query, rank, id and distance, after a header if `first_query` is 0.
HALFNN_DATASETS_API std::string result_lines(std::int64_t first_query, std::int64_t k,
                                             std::span<const std::int64_t> ids,
                                             std::span<const float> distances, char delimiter);

}  // namespace halfnn::datasets
