// The rows of data files, and how to index them.
#pragma once

#include <optional>
#include <string>

#include "frontend/files/inputs.hpp"

namespace halfnn::cli {

class IndexSource {
 public:
  /// Checks what it can without reading any row. The rows must fit in `shards` indexes.
  IndexSource(const Recipe& recipe, const Common& common, int shards = 1);

  const datasets::Reader& rows() const { return reader_; }
  Searched shape() const { return {reader_.name(), reader_.rows(), reader_.columns()}; }
  const BuildOptions& options() const { return options_; }

  /// Holds all the rows from now on, so that builds do not read them.
  void load_rows();

  /// Reads the rows a block at a time. Lists that pass the host's limit go to a temporary file, by
  /// default beside `output` if that is not empty.
  Index build_streaming(const std::string& output);

  /// The options of that build.
  BuildOptions streaming_options(const std::string& output) const;

  /// These load the rows.
  Index build();
  Index build_exact();  ///< Uncompressed, whatever the recipe.

  /// Spent in reading rows so far.
  double read_seconds() const { return read_seconds_; }

 private:
  RowSource row_source();
  Index build_with(BuildOptions options);

  datasets::Reader reader_;
  BuildOptions options_;
  std::optional<datasets::Vectors> rows_;
  std::optional<datasets::Vectors> tuning_;
  std::optional<std::vector<std::int64_t>> ids_;
  double read_seconds_ = 0;
};

}  // namespace halfnn::cli
