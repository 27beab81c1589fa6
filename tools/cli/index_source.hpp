// The rows of data files, and how to index them.
#pragma once

#include <optional>

#include "inputs.hpp"

namespace halfnn::cli {

class IndexSource {
 public:
  /// Checks what it can without reading any row.
  IndexSource(const Recipe& recipe, const Common& common);

  const datasets::Reader& rows() const { return reader_; }
  Searched shape() const { return {reader_.name(), reader_.rows(), reader_.columns()}; }
  const BuildOptions& options() const { return options_; }

  /// Reads the rows, if that has not been done.
  void load_rows();

  Index build();
  Index build_exact();

 private:
  Index build_with(BuildOptions options);

  datasets::Reader reader_;
  BuildOptions options_;
  std::optional<datasets::Vectors> rows_;
  std::optional<datasets::Vectors> tuning_;
  std::optional<std::vector<std::int64_t>> ids_;
};

}  // namespace halfnn::cli
