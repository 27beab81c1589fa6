// Opens and checks the files that commands read.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>

#include "commands.hpp"
#include "datasets/matrix_file.hpp"
#include "datasets/vectors.hpp"

namespace halfnn::cli {

/// Refuses a shape past the library's limits before any of it is read.
datasets::MatrixFile open_matrix(const std::string& argument, datasets::Role role);

/// `holder` names what the queries will search.
void require_width(const datasets::MatrixFile& queries, std::int64_t dim,
                   const std::string& holder);

/// Refuses an output that cannot be written or is one of the inputs, before the work is done.
void check_output(const std::string& output, std::initializer_list<std::string> inputs);

/// The whole matrix, with a progress bar.
datasets::Vectors load(const datasets::MatrixFile& file);

View view_of(const datasets::Vectors& vectors);

/// The rows of a data file, and how to index them.
class IndexSource {
 public:
  /// Checks what it can without reading any row.
  IndexSource(const Recipe& recipe, const Common& common);

  const datasets::MatrixFile& file() const { return file_; }
  const BuildOptions& options() const { return options_; }

  /// Reads the rows, if that has not been done.
  void load_rows();

  Index build();
  Index build_exact();

 private:
  Index build_with(const BuildOptions& options);

  datasets::MatrixFile file_;
  BuildOptions options_;
  std::optional<datasets::Vectors> rows_;
  std::optional<datasets::Vectors> tuning_;
};

}  // namespace halfnn::cli
