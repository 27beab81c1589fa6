// Reads true neighbours, in any layout that results are written in.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "halfnn/datasets/reader.hpp"

namespace halfnn::datasets {

/// The k true neighbours of some queries, as the file has them: ids may count from 0 or from 1, and
/// distances may be in any units. A negative id stands for none.
struct Truth {
  std::int64_t k = 0;
  std::vector<std::int64_t> ids;
  std::vector<float> distances;  ///< Empty if unknown.
};

class HALFNN_DATASETS_API TruthReader {
 public:
  /// Checks that the file has at least `k` neighbours for each of `queries`. `transpose` matters
  /// only if the matrix is square and has no distances, since otherwise the file tells.
  TruthReader(const std::string& location, std::int64_t queries, std::int64_t k,
              const ReadOptions& options = {});

  const Reader& ids() const { return ids_; }

  Truth read(std::int64_t first, std::int64_t count) const;

 private:
  Truth read_lines(std::int64_t first, std::int64_t count) const;

  Reader ids_;
  std::optional<Reader> distances_;
  std::int64_t k_;
  /// This is 0 unless the file is text with a line for each hit.
  std::int64_t lines_per_query_ = 0;
};

}  // namespace halfnn::datasets
